# Selection, error, validation success and calibration for a continuous outcome.
defaults:
  - fdr@fdr
  - mse@mse
  - successful_validation@successful_validation
  - correlation@correlation
  - calibration_slope@calibration_slope
  - non_empty@non_empty
  - signature_size@signature_size

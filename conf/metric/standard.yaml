# The usual scores, as far as they apply to the outcome and the model.
defaults:
  - mse@mse
  - correlation@correlation
  - concordance@concordance
  - fdr@fdr
  - signature_size@signature_size

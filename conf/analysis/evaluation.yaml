# The tables and figures of an external validation, calibration and risk groups of held-out
# patients, the study × study matrix, and the final signature.
defaults:
  - external_validation@external
  - signature_coverage@coverage
  - held_out_plots@plots
  - beyond_clinical@beyond
  - block_value@blocks
  - study_matrix@matrix
  - export@export

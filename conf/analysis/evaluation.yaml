# The answers about a refitted or a frozen model, an external validation in detail, calibration
# and risk groups of held-out patients, the study × study matrix, and the final signature.
defaults:
  - appraisal@appraisal
  - external_validation@external
  - signature_coverage@coverage
  - held_out_plots@plots
  - block_value@blocks
  - study_matrix@matrix
  - export@export

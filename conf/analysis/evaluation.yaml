# Calibration, risk groups, the study × study matrix, and the final signature.
defaults:
  - held_out_plots@plots
  - study_matrix@matrix
  - export@export

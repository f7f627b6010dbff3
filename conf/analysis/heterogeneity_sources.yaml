# The within- and across-study gap, its sources, the matrix, and the source studies.
defaults:
  - study_gap@gap
  - study_matrix@matrix
  - covariate_shift@shift
  - compendium@compendium

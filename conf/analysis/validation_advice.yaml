# The validations in order of merit, and how well the simulation matches the data.
defaults:
  - validation_ranking@ranking
  - resemblance@resemblance

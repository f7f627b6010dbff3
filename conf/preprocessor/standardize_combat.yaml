# Standardize each sample, then apply ComBat.
defaults:
  - standardize_samples@standardize
  - combat@combat

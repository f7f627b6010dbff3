# Fill any missing values, then standardize each feature within study.
defaults:
  - impute@impute
  - standardize_features@standardize

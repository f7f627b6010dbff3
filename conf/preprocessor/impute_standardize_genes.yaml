# impute_standardize, and then keep only the listed genes, if any are listed.
defaults:
  - impute@impute
  - standardize_features@standardize
  - gene_list@gene_list

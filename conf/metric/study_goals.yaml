# What a study's goal can be about: discrimination, and the false discovery rate.
defaults:
  - concordance@concordance
  - fdr@fdr

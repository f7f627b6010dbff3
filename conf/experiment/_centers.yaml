# @package _global_
# What the centers experiments share.
defaults:
  - override /generator: latent_batch
  - override /metric: signature_quality
  - override /analysis: center_choice

description: >-
  Is it better to discover a signature in one center or in several? This simulation follows Samaga
  et al. (2020). A lasso predicts a continuous outcome from genes whose values differ by center,
  and is tested in a new cohort. As in the paper, the prediction error is taken without the batch
  correction ComBat in that cohort, and the other scores with it; an empty signature has a false
  discovery rate of 1. What the paper calls the calibration slope is compared with the correlation
  of prediction and outcome, which it matches.
replicates: 1000
presets:
  elastic_net: {rule: 1se}
  fdr: {empty: 1}  # the paper's rule

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      preprocessor: standardize_combat_refit,standardize_combat_skip

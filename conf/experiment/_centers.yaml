# @package _global_
# What the centers experiments share.
defaults:
  - override /generator: latent_batch
  - override /metric: signature_quality
  - override /analysis: non_empty_scores

description: >-
  Samaga et al. (2020): is it better to discover a signature in one center or in several, and
  where should it be validated? The paper reports the mean squared error without ComBat on the
  validation cohort (skip) and its other scores with it (refit). Its "calibration slope" matches
  the correlation of prediction and outcome, and is compared with that. As in the paper, an empty
  signature has a false discovery rate of 1.
replicates: 1000
presets:
  elastic_net: {rule: 1se}
  fdr: {empty: 1}  # the paper's rule

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      preprocessor: standardize_combat_refit,standardize_combat_skip

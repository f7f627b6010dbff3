# @package _global_
# What the heterogeneity experiments share.
defaults:
  - /scenario: baseline
  - override /data: compendium_stand_in
  - override /generator: study_bootstrap
  - override /preprocessor: none
  - override /metric: concordance
  - override /analysis: heterogeneity_sources

replicates: 100
presets:
  cross_study: {weights: equal}  # the paper's plain mean over the matrix
  study_bootstrap: {audit: false}  # as in the paper
  elastic_net: {folds: 5}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: mas_o_menos,ridge
      validation: cross_study,cross_study_with_copies

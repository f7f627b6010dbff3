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
words:
  scenario=baseline: the studies as they are
  balanced: equal covariate mixes
  filtered: only reproducible genes
  same_hazard: one baseline hazard
  same_model: one true model
  cross_study: no patient in both training and test
  cross_study_with_copies: the paper's design, with copies of patients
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

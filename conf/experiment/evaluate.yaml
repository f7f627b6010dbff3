# @package _global_
# How well does a recipe predict in your own cohort?
defaults:
  - override /data: gse7390
  - override /generator: observed
  - override /preprocessor: impute_standardize
  - override /analysis: evaluation

title: Evaluation on an observed cohort
description: >-
  Preprocessing, tuning and fitting are repeated on every training set, and scored on the patients
  left out. With several studies, features are standardized and scores compared within study, so
  that a study's identity cannot pass for signal.
replicates: auto  # 10, or fewer on a large cohort
baselines: [clinical, no_covariates]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      validation: kfold,cross_study,leave_one_study_out

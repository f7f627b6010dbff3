# @package _global_
# How well does a recipe predict in your own cohort?
defaults:
  - override /data: gse7390
  - override /generator: observed
  - override /preprocessor: impute_standardize
  - override /analysis: evaluation

title: How well the model predicts in these patients
description: >-
  The model is tested in patients that it was not built from, whether they were held out in turn or
  belong to external studies. With several studies, patients are compared only within their own, so
  that telling the studies apart cannot pass for signal.
replicates: auto  # 10, or fewer on a large cohort
baselines: [clinical, no_covariates]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      validation: kfold,cross_study,leave_one_study_out

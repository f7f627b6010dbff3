# @package _global_
# Which method does best over many real cohorts?
defaults:
  - override /data: files
  - override /generator: observed
  - override /preprocessor: impute_standardize
  - override /validation: kfold
  - override /metric: prediction
  - override /analysis: benchmark

title: Benchmark over real cohorts
description: >-
  Every method meets the same folds of each cohort. Preprocessing and tuning are repeated on every
  training set. The cohorts are the units of all tests and intervals, so they must not share
  patients.
replicates: 5
interval_splits: 0
presets:
  kfold: {folds: 5}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: lasso,ridge

# @package _global_
# Would treating by a model's risk do more good than treating all, or none?
defaults:
  - override /data: gse7390
  - override /generator: observed
  - override /preprocessor: impute_standardize
  - override /validation: kfold
  - override /metric: net_benefit
  - override /analysis: decision_curve

title: Clinical utility
description: Cross-validated net benefit of a molecular and a clinical model.
replicates: 10
baselines: [clinical]

# @package _global_
# Which validation should you trust for your own cohorts?
defaults:
  - override /data: gse7390
  - override /generator: lookalike
  - override /preprocessor: standardize_features
  - override /metric: concordance
  - override /analysis: validation_advice

title: Which validation to trust
description: >-
  A validation estimates, from the patients at hand, how well a model will predict in others. With
  real data nobody knows whether it was right. So studies like yours are simulated, with patients
  who resemble yours but are no copies of them. Each is analyzed and validated in several ways,
  and the estimates are compared with how its model really does in new patients.
replicates: 100

presets:
  elastic_net: {folds: 5}
  bootstrap: {samples: 20}
  latent_batch: {cohorts: study, outcome: survival, external_n: 1000}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      validation: external,holdout,kfold,kfold_tuned_once,bootstrap,leave_one_study_out

# @package _global_
# How many patients, from how many centers, does your study need?
defaults:
  - override /generator: ${if_data:${data},lookalike,latent_batch}
  - override /preprocessor: standardize_features
  - override /metric: study_goals
  - override /analysis: study_planning

title: How many patients and centers
description: >-
  Studies of several sizes are simulated under the assumptions listed at the end, or from your pilot
  cohort. In each, a model is built as yours will be, and tested on new patients. The smallest
  design that meets the goal often enough is then tried again on fresh simulations.
replicates: 100

goal:
  metric: concordance
  target: null  # 0.65 for concordance
  chance: 0.8

presets:
  sample_size: {metric: "${goal.metric}", target: "${goal.target}", chance: "${goal.chance}"}
  elastic_net: {folds: 5}
  latent_batch:
    cohorts: study
    outcome: survival
    informative: 20
    signal: 1.5
    center_share: 0.2
    min_per_center: 4
    external_n: 1000

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      generator.n: "50,100,200,400,800"
      generator.centers: "1,4,8"

# @package _global_
# The sources of heterogeneity for a binary outcome (Zhang et al. 2020).
defaults:
  - _heterogeneity
  - override /metric: auc
  - _self_

title: Sources of heterogeneity between studies, for a binary outcome
description: >-
  Why does a model do worse in other studies than in its own? As in Zhang et al. (2020), new sets of
  studies are simulated from the given ones, and one kind of difference between them is removed at
  a time. On three metagenomic studies the paper found a loss of about 0.12 in
  AUC, which only a shared true model greatly reduced. The paper's design lets copies
  of a patient or a study meet in training and test, so the results are also given without them.
presets:
  compendium_stand_in: {outcome: binary, studies: 3, features: 800}
  study_bootstrap: {cutoffs: {bmi: 25}}

hydra:
  sweeper:
    params:
      scenario: baseline,balanced,filtered,same_model

# @package _global_
# The sources of heterogeneity for a binary outcome (Zhang et al. 2020).
defaults:
  - _heterogeneity
  - override /metric: auc
  - _self_

title: Sources of heterogeneity between studies, for a binary outcome
description: >-
  Zhang et al. (2020): new compendia are simulated from the studies, with one source of
  heterogeneity removed at a time. On three metagenomic studies the paper found a gap of about 0.12
  in AUC, which only a shared true model greatly reduced. cross_study_with_copies is the paper's
  design; cross_study removes two things that flatter it.
presets:
  compendium_stand_in: {outcome: binary, studies: 3, features: 800}
  study_bootstrap: {cutoffs: {bmi: 25}}

hydra:
  sweeper:
    params:
      scenario: baseline,balanced,filtered,same_model

# @package _global_
# Why do models do worse in other studies than in their own? (Zhang et al. 2020)
defaults:
  - _heterogeneity
  - _self_

title: Sources of heterogeneity between studies
description: >-
  Zhang et al. (2020): new compendia are simulated from the studies, with one source of
  heterogeneity removed at a time. On genome-wide cancer compendia the paper found a gap of about
  0.04 in concordance, which only a shared true model greatly reduced. cross_study_with_copies is
  the paper's design; cross_study removes two things that flatter it.
presets:
  study_bootstrap: {cutoffs: {age: 70}}

hydra:
  sweeper:
    params:
      scenario: baseline,balanced,filtered,same_hazard,same_model

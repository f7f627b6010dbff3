# @package _global_
# Why do models do worse in other studies than in their own? (Zhang et al. 2020)
defaults:
  - _heterogeneity
  - _self_

title: Sources of heterogeneity between studies
description: >-
  Why does a model do worse in other studies than in its own? As in Zhang et al. (2020), new sets of
  studies are simulated from the given ones, and one kind of difference between them is removed at
  a time. On genome-wide cancer data the paper found a loss of about 0.04 in
  concordance, which only a shared true model greatly reduced. The paper's design lets copies
  of a patient or a study meet in training and test, so the results are also given without them.
presets:
  study_bootstrap: {cutoffs: {age: 70}}

hydra:
  sweeper:
    params:
      scenario: baseline,balanced,filtered,same_hazard,same_model

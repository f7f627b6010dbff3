# @package _global_
# Do genes add to a clinical model under competing risks? (Binder et al. 2016, Fig. 2)
defaults:
  - override /data: dialysis_stand_in
  - override /generator: observed
  - override /preprocessor: none
  - override /validation: subsample
  - override /metric: prediction_error
  - override /analysis: added_value

title: Prediction error of a boosted signature
description: >-
  Binder et al. (2016): .632+ Brier curves of boosting, with its steps cross-validated in every
  subsample, against a clinical Fine-Gray model and the Aalen-Johansen estimator.
replicates: 1

presets:
  observed: {audit: false}  # as in the paper
  subsample: {samples: 500, fraction: 0.632}
  cox_boost: {mandatory: [age, prior_event], cross_validate: true}
  cox: {mandatory: [age, prior_event]}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: cox_boost,clinical_cox,aalen_johansen
      generator.endpoint: original,updated

# @package _global_
# Do genes add to a clinical model under competing risks? (Binder et al. 2016, Fig. 2)
defaults:
  - override /data: dialysis_stand_in
  - override /generator: observed
  - override /preprocessor: none
  - override /validation: subsample
  - override /metric: prediction_error
  - override /analysis: prediction_gain

title: Prediction error of a boosted signature
description: >-
  Do genes improve on a clinical model when other events compete with the one of interest? As in
  Binder et al. (2016), a boosted signature, a clinical Fine-Gray model and a model without
  predictors are fitted to the same subsamples of one cohort. The Brier score, the squared error of
  the predicted risks, compares them in the patients who were left out.
replicates: 1
words:
  generator.endpoint=original: original endpoint
  generator.endpoint=updated: updated endpoint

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

# @package _global_
# How modelling choices change which genes are selected (Binder et al. 2016).
defaults:
  - override /data: dialysis_stand_in
  - override /generator: observed
  - override /preprocessor: none
  - override /validation: subsample
  - override /metric: signature_size
  - override /analysis: signature_stability

title: Stability of a signature under modelling choices
description: >-
  Would the same genes be selected in other patients, or after other modelling choices? As in Binder
  et al. (2016), genes are selected in many random halves of one cohort: by boosting or by one Cox
  model per gene, for either kind of hazard and either endpoint, with or without suspected outliers.
replicates: 1
words:
  generator.endpoint=original: original endpoint
  generator.endpoint=updated: updated endpoint
  model.hazard=subdistribution: subdistribution hazard
  model.hazard=cause_specific: cause-specific hazard

presets:
  observed: {audit: false}  # as in the paper
  subsample: {samples: 10000}
  cox_boost: {mandatory: [age, prior_event]}
  per_feature_cox: {mandatory: [age, prior_event]}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: cox_boost,per_feature_cox
      model.hazard: subdistribution,cause_specific
      generator.endpoint: original,updated
      generator.drop_outliers: false,true

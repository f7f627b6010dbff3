# @package _global_
# One study on another platform, against the rest (Zhang et al. 2020, section 2.2.3).
defaults:
  - _heterogeneity
  - _self_

title: Heterogeneity when one study uses another platform
description: >-
  Does a model lose more in other studies when one of them is measured on another platform? As in
  section 2.2.3 of Zhang et al. (2020), only the scores in which that study trains or tests count,
  and one kind of difference between the studies is removed at a time. Name the study with
  validation.focus.
words:
  data.platform=microarray: one platform for all
  data.platform=rna_seq: one study by RNA-seq
presets:
  study_bootstrap: {cutoffs: {age: 70}, resample_studies: false}
  cross_study: {focus: last}

hydra:
  sweeper:
    params:
      model: mas_o_menos
      scenario: baseline,balanced,filtered,same_hazard,same_model
      data.platform: microarray,rna_seq

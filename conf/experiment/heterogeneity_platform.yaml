# @package _global_
# One study on another platform, against the rest (Zhang et al. 2020, section 2.2.3).
defaults:
  - _heterogeneity
  - _self_

title: Heterogeneity when one study uses another platform
description: >-
  Zhang et al. (2020), section 2.2.3: the studies are not resampled, and only one study's row and
  column of the matrix count. Choose it with validation.focus.
presets:
  study_bootstrap: {cutoffs: {age: 70}, resample_studies: false}
  cross_study: {focus: last}

hydra:
  sweeper:
    params:
      model: mas_o_menos
      scenario: baseline,balanced,filtered,same_hazard,same_model
      data.platform: microarray,rna_seq

# @package _global_
# Which normalization best protects a survival model from handling effects? (Ni and Qin 2021)
defaults:
  - override /data: mirna_stand_in
  - override /generator: rehybridization
  - override /metric: concordance
  - override /analysis: normalization_choice

title: Normalization under handling effects
description: >-
  Which normalization best protects a survival model from handling effects, the marks that
  technicians and slides leave on arrays? This simulation follows Ni and Qin (2021), who found median
  normalization best and quantile normalization worst; no normalization and ComBat are added here.
  Virtual samples are placed on virtual arrays, normalized, and used to train a model, which is
  tested on the same samples with new outcomes and other arrays. Handling effects are in the training
  set only or in both sets, and are either random or tied to the outcome, as when one technician
  handles the patients who died first.
words:
  handling: handling effects
  signal=moderate: moderate signal
  signal=weak: weak signal
  signal=none: no signal
  HE00Asso00: no handling effects
  HE10Asso00: random handling in training
  HE10Asso10: handling in training, tied to outcome
  HE11Asso00: random handling in both sets
  HE11Asso10: handling in both, tied in training
  HE11Asso01: handling in both, tied in the test
  HE11Asso11: handling tied alike in both sets
  HE11Asso1-1: handling tied oppositely in the two sets
replicates: 400
handling: HE11Asso00
signal: moderate

presets:
  rehybridization:
    pattern: ${handling}
    signal: ${signal}
    markers: [A_25_P00010980, A_25_P00012031, A_25_P00012301, A_25_P00014817, A_25_P00015400, A_25_P00015774]
  # These follow the authors' code, PRECISION.survival, where it differs from their text.
  vsn: {multiplier: 1.4426950408889634}  # 1 / ln 2: it takes vsn's log2 values for natural logs
  univariate_filter:
    largest_cutoff: 0.05
    cutoffs: 19  # 20, counting 0
    skip_beyond: 15
    first:
      filter: &filter {_component_: abundance_filter, minimum: "${generator.abundance}", correlation: 0.9}
  adaptive_lasso:
    folds: 6
    first: &screened
      filter: *filter
      screen: {_component_: univariate_screen, events_per_feature: 4, strata: "${model.strata}"}
  elastic_net:
    folds: 6
    standardize: false
    first: *screened

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      preprocessor: median,vsn,quantile,none,combat
      model: oracle,lasso,adaptive_lasso,univariate_filter
      handling: HE00Asso00,HE10Asso00,HE10Asso10,HE11Asso00,HE11Asso10,HE11Asso01,HE11Asso11,HE11Asso1-1
      signal: moderate,weak,none

published:
  - &figure1
    figure: Fig. 1
    tolerance: 0.03
    data: "96 samples, 3,523 features, 73 events"
    given: {metric: concordance, handling: HE00Asso00, signal: moderate}
    where: {model: oracle, preprocessor: &three [median, vsn, quantile]}
    value: [0.92, 0.80, 0.74]
  - {<<: *figure1, where: {model: lasso, preprocessor: *three}, value: [0.92, 0.84, 0.81]}
  - {<<: *figure1, where: {model: univariate_filter, preprocessor: *three}, value: [0.93, 0.90, 0.88]}

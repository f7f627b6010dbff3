# @package _global_
# How precisely one validation cohort estimates the true error (Samaga et al. 2020, Table 2).
defaults:
  - override /generator: latent_batch
  - override /preprocessor: standardize_combat_skip
  - override /metric: mse
  - override /analysis: error_estimate

title: Estimating the prediction error in one center or in several
description: >-
  Should a signature be validated in one center or in several? This simulation follows Table 2 of
  Samaga et al. (2020). Each model's error in many validation cohorts of either kind is compared
  with its true error, in a large population in which every patient has their own center.
replicates: 1000
generator:
  signal: 0.25
  external_cohorts: 100
  population: 10000
presets:
  elastic_net: {rule: 1se}
  fdr: {empty: 1}  # the paper's rule

published:
  - figure: Table 2
    where: {metric: mse, train: single_center, test: population}
    given: {model: lasso, preprocessor: standardize_combat_skip, generator.signal: 0.25}
    value: 5.74
    se: 0.14
  - figure: Table 2
    where: {metric: mse, train: multi_center, test: population}
    given: {model: lasso, preprocessor: standardize_combat_skip, generator.signal: 0.25}
    value: 0.87
    rounding: 0.01
  - figure: Table 2
    where: {quantity: squared_error, train: single_center, test: single_center}
    given: {model: lasso, preprocessor: standardize_combat_skip, generator.signal: 0.25, metric: mse}
    value: 15.68
    se: 2.04
    rounding: 0.01
    table: error_estimate
  - figure: Table 2
    where: {quantity: squared_error, train: single_center, test: multi_center}
    given: {model: lasso, preprocessor: standardize_combat_skip, generator.signal: 0.25, metric: mse}
    value: 2.73
    se: 0.31
    rounding: 0.01
    table: error_estimate
  - figure: Table 2
    where: {quantity: squared_error, train: multi_center, test: single_center}
    given: {model: lasso, preprocessor: standardize_combat_skip, generator.signal: 0.25, metric: mse}
    value: 0.06
    rounding: 0.01
    table: error_estimate
  - figure: Table 2
    where: {quantity: squared_error, train: multi_center, test: multi_center}
    given: {model: lasso, preprocessor: standardize_combat_skip, generator.signal: 0.25, metric: mse}
    value: 0.02
    rounding: 0.01
    table: error_estimate

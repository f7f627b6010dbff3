# @package _global_
# Single- or multi-center discovery, by signal strength (Samaga et al. 2020, Fig. 2).
defaults:
  - _centers
  - _self_

title: Single or multiple centers, by signal strength

hydra:
  sweeper:
    params:
      generator.signal: "0,0.02,0.04,0.06,0.08,0.1,0.12,0.14,0.16,0.18,0.2,0.225,0.25,0.275,0.3,0.325,0.35,0.375,0.4,0.43,0.46,0.5"

published:
  - figure: Fig. 2a
    where: {metric: fdr, generator.signal: 0.14, train: single_center}
    given: {model: lasso, preprocessor: standardize_combat_refit, test: multi_center}
    value: 0.429
    se: 0.003
  - figure: Fig. 2a
    where: {metric: fdr, generator.signal: 0.14, train: multi_center}
    given: {model: lasso, preprocessor: standardize_combat_refit, test: single_center}
    value: 0.885
    se: 0.008
  - figure: Fig. 2b
    where: {metric: mse, generator.signal: 0.14, train: single_center, test: multi_center}
    given: {model: lasso, preprocessor: standardize_combat_skip}
    value: 8.51
    se: 0.32
  - figure: Fig. 2b
    where: {metric: mse, generator.signal: 0.14, train: multi_center, test: single_center}
    given: {model: lasso, preprocessor: standardize_combat_skip}
    value: 1.03
    se: 0.01
    rounding: 0.01
  - figure: Table 2
    where: {metric: mse, generator.signal: 0.25, train: single_center, test: multi_center}
    given: {model: lasso, preprocessor: standardize_combat_skip}
    value: 5.74
    se: 0.14
  - figure: Table 2
    where: {metric: mse, generator.signal: 0.25, train: multi_center, test: single_center}
    given: {model: lasso, preprocessor: standardize_combat_skip}
    value: 0.87
    se: 0.01
    rounding: 0.01

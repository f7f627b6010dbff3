# @package _global_
# Single- or multi-center discovery, by sample size (Samaga et al. 2020, Fig. 4).
defaults:
  - _centers
  - _self_

title: Single or multiple centers, by sample size
generator:
  signal: 0.125
  min_per_center: 5

hydra:
  sweeper:
    params:
      generator.n: "40,45,50,60,80,100,125,150,200,250,350,500"

published:
  - figure: Fig. 4a
    where: {metric: fdr, generator.n: 100, train: single_center}
    given: {model: lasso, preprocessor: standardize_combat_refit, test: multi_center}
    value: 0.47
    se: 0.005
    rounding: 0.01
  - figure: Fig. 4a
    where: {metric: fdr, generator.n: 100, train: multi_center}
    given: {model: lasso, preprocessor: standardize_combat_refit, test: single_center}
    value: 0.94
    se: 0.006
    rounding: 0.01
  - figure: Fig. 4d
    where: {metric: correlation, generator.n: 150, train: single_center, test: multi_center}
    given: {model: lasso, preprocessor: standardize_combat_refit}
    value: 0.217
    se: 0.003
  - figure: Fig. 4d
    where: {metric: correlation, generator.n: 150, train: multi_center, test: single_center}
    given: {model: lasso, preprocessor: standardize_combat_refit}
    value: 0.146
    se: 0.005
  - figure: Fig. 4d
    where: {metric: correlation, generator.n: 500, train: single_center, test: multi_center}
    given: {model: lasso, preprocessor: standardize_combat_refit}
    value: 0.224
    se: 0.002
  - figure: Fig. 4d
    where: {metric: correlation, generator.n: 500, train: multi_center, test: single_center}
    given: {model: lasso, preprocessor: standardize_combat_refit}
    value: 0.521
    se: 0.003

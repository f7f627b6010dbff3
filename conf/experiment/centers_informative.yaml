# @package _global_
# Single- or multi-center discovery, by the number of informative genes (Samaga et al. 2020, Fig. 3).
defaults:
  - _centers
  - _self_

title: Single or multiple centers, by the number of informative genes
generator:
  signal: ${ratio:75,${generator.informative}}  # the total signal stays the same

hydra:
  sweeper:
    params:
      generator.informative: "1,5,10,25,50,75,100,150,200,250,300,350,400,450,500,550,600,670,750,850,1000"

published:
  - figure: Table 2
    where: {metric: mse, generator.informative: 300, train: single_center, test: multi_center}
    given: {model: lasso, preprocessor: standardize_combat_skip}
    value: 5.74
    se: 0.14
  - figure: Table 2
    where: {metric: mse, generator.informative: 300, train: multi_center, test: single_center}
    given: {model: lasso, preprocessor: standardize_combat_skip}
    value: 0.87
    se: 0.01
    rounding: 0.01

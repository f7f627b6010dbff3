# @package _global_
# Which of many recipes is best in your cohorts, and how well does that choice hold up?
defaults:
  - override /data: gse7390
  - override /generator: observed
  - override /preprocessor: impute_standardize_genes
  - override /model: best_of
  - override /validation: study_or_kfold
  - override /metric: discrimination
  - override /analysis: discovered

title: The best of many recipes, with an honest score
description: >-
  Each way to select features is tried with each learner, and the best recipe is chosen. To score
  that choice, all of it is repeated without some of the patients, and tested on those.
replicates: 1
interval_splits: 5  # each costs the whole search again, in both halves of the patients
baselines: [clinical]
genes: null  # the only features to consider: a list, or a file of names
words:
  preprocessor=univariate_20: keeping the 20 best single features
  preprocessor=univariate_100: keeping the 100 best single features
  preprocessor=lasso: selection by the lasso
  preprocessor=boosting: selection by boosting
  preprocessor=forest: selection by a forest
  preprocessor=stepwise: stepwise selection
  net_75: elastic net (75% lasso)
  net_50: elastic net (50% lasso)
  net_25: elastic net (25% lasso)
  net_10: elastic net (10% lasso)
  model=boosting: CoxBoost
  model=forward: forward stepwise regression
  model=forest: random forest

presets:
  gene_list:
    genes: ${genes}
  best_of:
    selectors:
      all: none
      univariate_20: {_component_: univariate_screen, keep: 20}
      univariate_100: {_component_: univariate_screen, keep: 100}
      lasso:
        _component_: selected_by
        model: {_component_: elastic_net, l1_ratio: 1, folds: 5}
      boosting: boosting_selection
      forest: forest_selection
      stepwise: stepwise_selection
    candidates:
      lasso: {_component_: elastic_net, l1_ratio: 1, folds: 5}
      net_75: {_component_: elastic_net, l1_ratio: 0.75, folds: 5}
      net_50: {_component_: elastic_net, l1_ratio: 0.5, folds: 5}
      net_25: {_component_: elastic_net, l1_ratio: 0.25, folds: 5}
      net_10: {_component_: elastic_net, l1_ratio: 0.1, folds: 5}
      ridge: {_component_: elastic_net, l1_ratio: 0, folds: 5}
      boosting: {_component_: cox_boost, cross_validate: true, folds: 5}
      stepwise: stepwise
      forward: {_component_: stepwise, direction: forward}
      supervised_pca: {_component_: supervised_pca, folds: 3}
      pls: {_component_: pls, folds: 3}
      forest: random_forest
      boosted_trees: gradient_boosting
      svm: {_component_: svm, folds: 3}
      mas_o_menos: mas_o_menos

# @package _global_
# Which internal validation to trust for a penalized Cox model (Dubray-Vautrin et al. 2025).
defaults:
  - override /generator: transcriptome
  - override /preprocessor: none
  - override /metric: survival
  - override /analysis: validation_comparison

title: Internal validation of penalized Cox models
description: >-
  Which internal validation tells how a penalized Cox model will do in new patients? As in
  Dubray-Vautrin et al. (2025), transcriptomes are simulated, and each validation's estimate is
  compared with the model's score in a large external cohort. As in the paper, the penalty is tuned
  by concordance, and once on all patients except in nested validation. The paper's "conventional
  bootstrap" is the bootstrap on the original cohort. Its integrated Brier scores refit a Cox model
  to each test set, so they are shown without expecting a match.
replicates: 100

presets:
  # This tolerance is still tighter than glmnet's default. The resolution spares the search for
  # the very best point of a curve that is flat within its noise.
  elastic_net: {rule: 1se, measure: concordance, tolerance: 1.0e-4, resolution: 0.25}
  holdout: {tune: once}
  bootstrap: {tune: once}
  kfold: {folds: 5, repeats: 10, tune: once}
  nested_kfold: {repeats: 5}
  dynamic_auc:
    times: [1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8, 1.9, 2.0, 2.1, 2.2, 2.3,
            2.4, 2.5, 2.6, 2.7, 2.8, 2.9, 3.0, 3.1, 3.2, 3.3, 3.4, 3.5, 3.6, 3.7,
            3.8, 3.9, 4.0, 4.1, 4.2, 4.3, 4.4, 4.5, 4.6, 4.7, 4.8, 4.9]
  validation_error: {time: 3}
  validation_tables:
    time: 3
    estimators: [holdout, original, 632plus, kfold, nested_kfold, external]
  variance_tests:
    time: 3
    estimators: [holdout, original, 632plus, kfold, nested_kfold]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: elastic_net,true_model,no_covariates
      model.l1_ratio: "0.95,0.5,0.05"
      validation: holdout,bootstrap,kfold,nested_kfold,external
      generator.n: "50,75,100,500,1000"

published:
  - {figure: Text, tolerance: 0.04, given: {time: 3}, value: [0.82],
     where: {metric: dynamic_auc, model: true_model, estimator: external, generator.n: [100]}}
  - {<<: &auc {figure: Table 1, tolerance: 0.04, given: {time: 3}}, where: {metric: dynamic_auc, estimator: holdout, model.l1_ratio: 0.95, generator.n: &sizes [50, 75, 100, 500, 1000]},
     value: [0.52, 0.5, 0.5, 0.54, 0.58]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: holdout, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.5, 0.51, 0.5, 0.55, 0.58]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: holdout, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.53, 0.52, 0.51, 0.55, 0.58]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: original, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.85, 0.84, 0.82, 0.77, 0.73]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: original, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.88, 0.87, 0.84, 0.77, 0.74]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: original, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.91, 0.9, 0.88, 0.79, 0.75]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: 632plus, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.51, 0.5, 0.5, 0.53, 0.56]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: 632plus, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.51, 0.5, 0.5, 0.53, 0.56]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: 632plus, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.51, 0.51, 0.51, 0.53, 0.56]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: kfold, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.55, 0.53, 0.52, 0.56, 0.61]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: kfold, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.57, 0.53, 0.52, 0.57, 0.61]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: kfold, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.51, 0.55, 0.53, 0.57, 0.61]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: nested_kfold, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.48, 0.51, 0.5, 0.59, 0.63]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: nested_kfold, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.5, 0.51, 0.5, 0.59, 0.63]}
  - {<<: *auc, where: {metric: dynamic_auc, estimator: nested_kfold, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.49, 0.5, 0.51, 0.54, 0.57]}
  - {<<: &c {figure: Table 1, tolerance: 0.04}, where: {metric: concordance, estimator: holdout, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.52, 0.51, 0.5, 0.54, 0.57]}
  - {<<: *c, where: {metric: concordance, estimator: holdout, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.5, 0.52, 0.5, 0.54, 0.57]}
  - {<<: *c, where: {metric: concordance, estimator: holdout, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.52, 0.52, 0.51, 0.54, 0.57]}
  - {<<: *c, where: {metric: concordance, estimator: original, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.81, 0.79, 0.77, 0.72, 0.69]}
  - {<<: *c, where: {metric: concordance, estimator: original, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.83, 0.81, 0.79, 0.72, 0.7]}
  - {<<: *c, where: {metric: concordance, estimator: original, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.86, 0.84, 0.82, 0.74, 0.71]}
  - {<<: *c, where: {metric: concordance, estimator: 632plus, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.51, 0.5, 0.5, 0.52, 0.55]}
  - {<<: *c, where: {metric: concordance, estimator: 632plus, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.51, 0.5, 0.5, 0.52, 0.55]}
  - {<<: *c, where: {metric: concordance, estimator: 632plus, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.51, 0.51, 0.5, 0.52, 0.55]}
  - {<<: *c, where: {metric: concordance, estimator: kfold, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.52, 0.52, 0.52, 0.57, 0.6]}
  - {<<: *c, where: {metric: concordance, estimator: kfold, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.54, 0.53, 0.51, 0.57, 0.6]}
  - {<<: *c, where: {metric: concordance, estimator: kfold, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.5, 0.54, 0.53, 0.57, 0.6]}
  - {<<: *c, where: {metric: concordance, estimator: nested_kfold, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.49, 0.5, 0.51, 0.58, 0.62]}
  - {<<: *c, where: {metric: concordance, estimator: nested_kfold, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.5, 0.51, 0.5, 0.58, 0.62]}
  - {<<: *c, where: {metric: concordance, estimator: nested_kfold, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.5, 0.5, 0.51, 0.54, 0.57]}
  - {<<: &external {figure: Text, tolerance: 0.04, given: {time: 3}}, where: {metric: dynamic_auc, estimator: external, model.l1_ratio: 0.95, generator.n: [100, 500, 1000]},
     value: [0.5, 0.55, 0.6]}
  - {<<: *external, where: {metric: dynamic_auc, estimator: external, model.l1_ratio: 0.5, generator.n: [100, 500, 1000]},
     value: [0.5, 0.55, 0.6]}
  - {<<: *external, where: {metric: dynamic_auc, estimator: external, model.l1_ratio: 0.05, generator.n: [100, 500, 1000]},
     value: [0.5, 0.55, 0.6]}
  - {<<: &brier {figure: Table 2, expected: false}, where: {metric: integrated_brier, estimator: holdout, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.156, 0.162, 0.165, 0.166, 0.167]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: holdout, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.156, 0.161, 0.165, 0.166, 0.167]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: holdout, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.156, 0.162, 0.165, 0.166, 0.167]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: original, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.131, 0.136, 0.139, 0.144, 0.149]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: original, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.128, 0.132, 0.136, 0.144, 0.148]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: original, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.123, 0.127, 0.131, 0.142, 0.147]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: 632plus, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.15, 0.153, 0.157, 0.16, 0.16]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: 632plus, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.15, 0.153, 0.157, 0.16, 0.16]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: 632plus, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.15, 0.153, 0.157, 0.16, 0.16]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: kfold, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.126, 0.143, 0.149, 0.151, 0.157]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: kfold, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.125, 0.142, 0.148, 0.149, 0.157]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: kfold, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.141, 0.142, 0.148, 0.146, 0.157]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: nested_kfold, model.l1_ratio: 0.95, generator.n: *sizes},
     value: [0.151, 0.154, 0.159, 0.158, 0.157]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: nested_kfold, model.l1_ratio: 0.5, generator.n: *sizes},
     value: [0.152, 0.154, 0.157, 0.158, 0.157]}
  - {<<: *brier, where: {metric: integrated_brier, estimator: nested_kfold, model.l1_ratio: 0.05, generator.n: *sizes},
     value: [0.154, 0.155, 0.158, 0.16, 0.159]}

# Words for hetbench's own names, as they stand within a sentence. A name that is missing here
# loses its underscores. Plugins add theirs with the trait `report_words`, and experiments with
# the key `words`.

# These keep their capital letter.
names: [Brier, Cox, Pearson, Spearman]

# Settings, and the columns of tables.
keys:
  data: data set
  data.path: data set
  generator: source of patients
  generator.n: patients
  generator.signal: signal strength
  generator.informative: informative features
  generator.concordance: true model's concordance
  generator.drop_outliers: outliers dropped
  preprocessor: preprocessing
  model.first: model's own preprocessing
  model.l1_ratio: lasso share
  model.strata: stratified by
  model.rule: penalty rule
  model.mandatory: unpenalized covariates
  validation.samples: resamples
  train: trained on
  test: tested on
  estimator: kind of estimate
  sd: SD
  se: standard error
  mcse: Monte Carlo error
  q025: 2.5th percentile
  q975: 97.5th percentile
  ci_low: 95% from
  ci_high: 95% to
  low: 95% from
  high: 95% to
  ci_note: note
  pi_low: new study, from
  pi_high: new study, to
  n_undefined: undefined scores
  n_failed: failed fits
  p: p-value
  tau2: variance between studies (τ²)
  i2: heterogeneity (I²)
  rmse: root mean squared error

# What a metric means, for the caption of its figure.
measures:
  auc: &ranking >-
    The chance that, of two patients, the one who fares worse has the higher score:
    0.5 is guessing, and 1 is perfect.
  concordance: >-
    How often the score puts two patients in the order of their outcomes:
    0.5 is guessing, and 1 is perfect.
  uno_c: *ranking
  naive_concordance: >-
    Concordance that also compares patients of different batches or studies, so that a model gains
    by recognizing the batch.
  dynamic_auc: >-
    The chance that a patient who has had the event by this time has a higher score than one who
    has not: 0.5 is guessing, and 1 is perfect.
  brier: "The mean squared gap between the predicted risk and what happened: 0 is perfect."
  integrated_brier: "The Brier score of the predicted risks, averaged over time: 0 is perfect."
  calibration_slope: At 1 the predictions are as extreme as they should be; below 1, too extreme.
  observed_expected: Events observed per event predicted. Above 1, the risk is underestimated.
  mse: The mean squared gap between prediction and outcome, in the outcome's unit squared.
  correlation: 0 is guessing, and 1 is perfect.
  fdr: The share of the selected features that carry no signal.
  signature_size: How many features the fitted model uses.
  successful_validation: How often the prediction is significantly correlated with the outcome.

# What the methods paragraph says of a component's settings: the first wording that can be filled.
methods:
  generator=latent_batch:
    - >-
      {n} patients per training cohort, {features} features of which {informative} are
      informative, signal strength {signal}, {outcome} outcome, up to {centers} centers
  generator=transcriptome: ["{n} patients, {features} transcripts of which {informative} are informative"]
  generator=lookalike: ["{n} patients"]
  generator=study_bootstrap: ["{n} patients per study"]
  preprocessor=univariate_screen: ["at most {keep} features"]
  model=elastic_net:
    - "penalized {regression}, mixing parameter α = {l1_ratio}, fixed penalty λ = {penalty}, without a penalty on {mandatory}"
    - "penalized {regression}, mixing parameter α = {l1_ratio}, fixed penalty λ = {penalty}"
    - "penalized {regression}, mixing parameter α = {l1_ratio}, λ.{rule} from cross-validation, without a penalty on {mandatory}"
    - "penalized {regression}, mixing parameter α = {l1_ratio}, λ.{rule} from cross-validation"
  model=block_net: ["penalized {regression}, mixing parameter α = {l1_ratio}"]
  model=clinical:
    - "{regression} on {covariates}, with a ridge penalty of {penalty} and the training mean for a missing value"
  model=cox: ["with {mandatory}"]
  model=cox_boost: ["at most {steps} steps, without a penalty on {mandatory}", "at most {steps} steps"]
  model=random_forest: ["{n_estimators} trees"]
  model=gradient_boosting: ["{n_estimators} trees of depth {max_depth}, learning rate {learning_rate}"]
  model=best_of: ["chosen among {candidates}"]
  model=tuned: ["{model}"]
  validation=bootstrap: ["{samples} samples"]
  validation=subsample: ["{samples} samples, each a share of {fraction}"]
  validation=holdout: ["a share of {fraction} for training"]
  validation=nested_kfold: ["{folds} outer and {inner_folds} inner folds"]
  validation=study_or_kfold: ["at most {folds} folds"]
  validation=cross_study:
    - training on each study and testing on each other, beside {folds}-fold cross-validation within each study
  validation=external: ["trained on {train}, tested on {test}", "trained on {train}", "tested on {test}"]

# The regression that each kind of outcome gets.
regressions:
  continuous: linear regression
  binary: logistic regression
  survival: Cox regression
  competing: Fine-Gray regression

# A validation's estimates, where its name fits only one of them.
parts:
  cross_study:
    across: training on a single other study
    within: cross-validation within each study
  cross_study_with_copies:
    across: training on a single other study, with copies of patients
    within: cross-validation within each study, with copies of patients

values:
  model.hazard:
    cause_specific: cause-specific
  generator:
    latent_batch: simulated centers
    lookalike: simulated patients who resemble the cohort
    observed: the observed patients
    rehybridization: virtual arrays
    study_bootstrap: resampled studies
    transcriptome: simulated transcriptomes
  preprocessor:
    none: no preprocessing
    abundance_filter: abundance filter
    boosting_selection: selection by boosting
    combat: ComBat
    forest_selection: selection by a forest
    impute: imputation
    impute_standardize: imputation and standardization
    impute_standardize_genes: imputation and standardization
    lasso_selection: selection by the lasso
    log2: log2 transformation
    median: median normalization
    quantile: quantile normalization
    standardize_combat: standardization and ComBat
    standardize_combat_refit: ComBat, refitted to the test cohort
    standardize_combat_skip: ComBat in training only
    standardize_features: standardization of each feature
    standardize_samples: standardization of each sample
    univariate_screen: univariate screening
    vsn: variance-stabilizing normalization
    # The selectors of `best_of`.
    boosting: selection by boosting
    forest: selection by a forest
    lasso: selection by the lasso
    stepwise: stepwise selection
    univariate_20: screening to 20 features
    univariate_100: screening to 100 features
  model:
    aalen_johansen: no predictors (Aalen-Johansen)
    best_of: best of several recipes
    block_net: elastic net by blocks
    cause_specific_cox: cause-specific Cox regression
    clinical: clinical model
    clinical_cox: clinical Cox model
    cox: Cox regression
    cox_boost: CoxBoost
    coxnet: Cox elastic net
    fine_gray: Fine-Gray regression
    mas_o_menos: más-o-menos
    no_covariates: no predictors
    oracle: Cox regression on the true markers
    per_feature_cox: one Cox model per feature
    pls: partial least squares
    ridge: ridge regression
    saved: saved model
    stepwise: stepwise regression
    supervised_pca: supervised principal components
    survival_svm: survival support vector machine
    svm: support vector machine
    tuned: tuned model
    # The learners of `best_of`.
    forest: random forest
    forward: forward regression
    net_10: elastic net (10% lasso)
    net_25: elastic net (25% lasso)
    net_50: elastic net (50% lasso)
    net_75: elastic net (75% lasso)
  validation:
    cross_study: cross-study validation
    cross_study_with_copies: cross-study validation, with copies of patients
    external: external validation
    holdout: a single split
    kfold: "{folds}-fold cross-validation"
    kfold_tuned_once: "{folds}-fold cross-validation, tuned once"
    leave_one_study_out: leaving one study out
    nested_kfold: nested cross-validation
    study_or_kfold: held-out studies or folds
    subsample: subsampling
  estimator:
    "632": ".632"
    632plus: ".632+"
    across: across studies
    held_out: held out
    apparent: apparent (on the training patients)
    optimism_corrected: optimism-corrected
    original: on the original cohort
    out_of_bag: out-of-bag
    within: within a study
  train:
    pooled: the studies, pooled
    single_center: one center
    multi_center: several centers
    same_center: the same center
    new_center: a new center

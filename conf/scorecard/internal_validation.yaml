# Survival in small cohorts with 15,000 transcripts (Dubray-Vautrin et al. 2025).
experiment: internal_validation
overrides:
  - model=elastic_net
  - validation=external
  - metric=[concordance,dynamic_auc,integrated_brier]
quick:
  - generator.n=100
  - replicates=50

preprocessor:
  quick:
    - model.l1_ratio=0.95

validation:
  overrides:
    - validation=holdout,bootstrap,kfold,nested_kfold,external  # external is the yardstick
  quick:
    - model.l1_ratio=0.95
  estimators: [holdout, original, 632plus, kfold, nested_kfold]

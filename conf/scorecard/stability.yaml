# Half-samples of one cohort with competing risks and 26,000 genes (Binder et al. 2016).
experiment: stability
overrides:
  - metric=[concordance,integrated_brier]
  - model.hazard=subdistribution
  - validation.samples=20
  - replicates=25
quick:
  - generator.endpoint=original
  - generator.drop_outliers=false
  - replicates=1
  - interval_splits=8

model:
  shares: [mandatory]  # the clinical covariates
  estimators: [out_of_bag]

preprocessor:
  estimators: [out_of_bag]

validation:
  unfit: The design has no external cohort by which a validation's estimate could be judged.

# Discovery in one center or in several, with a continuous outcome (Samaga et al. 2020).
experiment: centers_signal
overrides:
  - metric=[mse,correlation,fdr]
quick:
  - generator.signal=0.14,0.25
  - replicates=200

validation:
  unfit: The paper validates only on external cohorts, so it has no validation to compare with.

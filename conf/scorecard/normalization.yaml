# Survival on microRNA arrays with handling effects (Ni and Qin 2021).
experiment: normalization
overrides:
  - model=lasso,adaptive_lasso,univariate_filter
quick:
  - handling=HE00Asso00,HE11Asso11
  - signal=moderate
  - replicates=100

model:
  quick:
    - preprocessor=median,quantile
  shares: [first]  # the lasso's abundance filter and univariate screen

preprocessor:
  quick:
    - model=lasso

validation:
  unfit: The paper validates only on external cohorts, so it has no validation to compare with.

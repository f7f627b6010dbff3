# Survival within and across studies that differ (Zhang et al. 2020).
experiment: heterogeneity
overrides:
  - validation=cross_study
quick:
  - scenario=baseline
  - replicates=30

validation:
  unfit: The design has no external cohort by which a validation's estimate could be judged.

# Internal validation of penalized Cox models (Dubray-Vautrin et al. 2025).
citation: Dubray-Vautrin et al. (2025)
found: >-
  Hold-out is unstable, the conventional bootstrap is optimistic, and the .632+ bootstrap is
  pessimistic in small cohorts. K-fold and nested cross-validation are the ones to use.
experiments:
  internal_validation:
    quick: [generator.n=100, model.l1_ratio=0.95, replicates=20]

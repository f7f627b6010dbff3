# The cumulative incidence without covariates: another name for no_covariates.
defaults:
  - no_covariates

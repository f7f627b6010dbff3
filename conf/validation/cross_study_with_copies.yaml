# cross_study as Zhang et al. ran it: a patient's copies cross folds, and a study can meet its copy.
defaults:
  - cross_study
  - _self_

group: false
distinct_sources: false

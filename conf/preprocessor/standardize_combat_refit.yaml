# As standardize_combat, but the test cohort is corrected on its own.
defaults:
  - standardize_combat
  - _self_

combat:
  at_test: refit

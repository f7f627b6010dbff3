# As standardize_combat, but the test cohort is not corrected.
defaults:
  - standardize_combat
  - _self_

combat:
  at_test: skip

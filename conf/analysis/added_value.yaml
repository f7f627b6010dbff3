# Whether molecular data improve on a clinical model, and interact with it.
defaults:
  - beyond_clinical@beyond
  - prediction_error@error
  - interaction_test@interaction

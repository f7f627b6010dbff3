# Whether molecular data improve on a clinical model, and interact with it.
defaults:
  - prediction_error@error
  - interaction_test@interaction

# What the features add, and the model with the smallest error in held-out patients.
defaults:
  - beyond_clinical@beyond
  - contrasts@contrasts
  - prediction_error@error
  - interaction_test@interaction
  - _self_

contrasts:
  questions:
    error:
      ask: Which model predicts best in held-out patients?
      compare: model
      metric: integrated_brier
      each: [generator.endpoint]
      prefer: {estimator: out_of_bag}

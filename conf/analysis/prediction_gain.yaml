# The model with the smallest error in held-out patients, and what the features add.
defaults:
  - contrasts@contrasts
  - beyond_clinical@beyond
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

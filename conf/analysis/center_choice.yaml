# Whether to discover a signature in one center or in several, and the scores of non-empty ones.
defaults:
  - contrasts@contrasts
  - non_empty_scores@non_empty
  - _self_

contrasts:
  questions:
    error:
      ask: Which discovery cohort gives the smallest prediction error?
      compare: train
      metric: mse
      prefer: {preprocessor: standardize_combat_skip, test: multi_center}
    false_discoveries:
      ask: Which gives the fewest false discoveries?
      compare: train
      metric: fdr
      prefer: &refitted {preprocessor: standardize_combat_refit, test: multi_center}
    success:
      ask: Which signature is likelier to pass its validation?
      compare: train
      metric: successful_validation
      prefer: *refitted

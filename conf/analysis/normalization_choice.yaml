# The normalizations in order, whether handling effects fake a signal, and the replicates' ranges.
defaults:
  - contrasts@contrasts
  - percentile_ranges@ranges
  - _self_

contrasts:
  questions:
    usual:
      ask: Which of the paper's normalizations is best?
      compare: preprocessor
      only: {preprocessor: [median, vsn, quantile], generator.signal: &signals [moderate, weak]}
    every:
      ask: Which is best of all that were tried?
      compare: preprocessor
      only: {generator.signal: *signals}
    artifact:
      ask: Can handling effects mislead where there is no signal?
      compare: handling
      metric: concordance
      against: 0.5
      only: {generator.signal: none}

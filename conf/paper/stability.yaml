# Stability of a signature under modelling choices (Binder et al. 2016).
citation: Binder et al. (2016)
found: >-
  The endpoint, together with the method, matters most for which genes are selected. Dropping a few
  outliers makes the selection more stable.
experiments:
  stability:
    quick: [validation.samples=100]
    stand_in: &dialysis >-
      A synthetic cohort of the same size stands in for the paper's dialysis patients, whose data
      are not public.
  stability_prediction_error:
    quick: [generator.endpoint=original, validation.samples=25, interval_splits=8]
    stand_in: *dialysis

# Keep the features that stepwise selection by AIC ends with.
defaults:
  - selected_by
  - /model@model: stepwise

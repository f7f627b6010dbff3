# Keep the features that the cross-validated lasso selects.
defaults:
  - selected_by
  - /model@model: lasso

# Keep the 20 features that are most important to a forest of 500 trees.
defaults:
  - selected_by
  - /model@model: random_forest
  - _self_

keep: 20
model:
  n_estimators: 500

# K-fold cross-validation after tuning on all samples: common, and a leak.
defaults:
  - kfold
  - _self_

tune: once

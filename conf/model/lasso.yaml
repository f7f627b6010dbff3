# The lasso: elastic_net with l1_ratio 1.
defaults:
  - elastic_net
  - _self_

l1_ratio: 1

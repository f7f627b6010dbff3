# Ridge regression: elastic_net with l1_ratio 0.
defaults:
  - elastic_net
  - _self_

l1_ratio: 0

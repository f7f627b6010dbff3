# @package _global_
# Only genes whose correlations agree between the studies.
generator:
  filter: true

# A random survival forest: another name for random_forest.
defaults:
  - random_forest

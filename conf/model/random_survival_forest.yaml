# A random survival forest, from scikit-survival.
_target_: sksurv.ensemble.RandomSurvivalForest
n_estimators: 100
min_samples_leaf: 10

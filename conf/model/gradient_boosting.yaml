# Gradient-boosted trees with the Cox loss, from scikit-survival.
_target_: sksurv.ensemble.GradientBoostingSurvivalAnalysis
n_estimators: 100
learning_rate: 0.05
max_depth: 2
max_features: sqrt

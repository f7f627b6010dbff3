# A linear ranking support vector machine, from scikit-survival. Standardize the features first.
_target_: sksurv.svm.FastSurvivalSVM
alpha: 0.001
max_iter: 100

# scikit-survival's Cox elastic net, at a fixed penalty.
_target_: sksurv.linear_model.CoxnetSurvivalAnalysis
l1_ratio: 0.9
alphas: [0.1]
normalize: false
fit_baseline_model: true

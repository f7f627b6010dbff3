"""One elastic-net solver for Gaussian, binomial and Cox losses, with glmnet's conventions.

It exists because no library fits many weight vectors over one matrix, which is what makes
cross-validation and resampling cheap. Read `problem`, `path`, `newton`, then `tuning`.
"""

"""One elastic-net solver for Gaussian, binomial and Cox losses, with glmnet's conventions.

It exists because no library fits many weight vectors over one matrix, which is what makes
cross-validation and resampling cheap. `tuning` is the way in, and `problem` picks a method by cost:

- Small problems follow the whole grid of λ by Newton steps. Read `path`, `stepping`, `newton`.
- Large ones solve only the λ that can matter, by conjugate gradients. Read `search`, `jumps`,
  `candidates`, `descent`.
"""

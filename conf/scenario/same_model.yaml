# @package _global_
# All studies share one true model.
generator:
  same_hazard: true
  same_coefficients: true

# @package _global_
# All studies have the same mix of covariates.
generator:
  balance: true

# @package _global_
# All studies share one baseline hazard.
generator:
  same_hazard: true

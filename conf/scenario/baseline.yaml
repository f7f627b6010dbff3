# @package _global_
# The studies differ as they do in the data.
generator:
  balance: false

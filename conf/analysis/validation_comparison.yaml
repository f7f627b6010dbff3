# How far internal validations err, how much they vary, and how often their fits fail.
defaults:
  - validation_error@error
  - validation_tables@tables
  - variance_tests@variances
  - convergence@convergence

# The usual scores that need no predicted probabilities.
defaults:
  - mse@mse
  - concordance@concordance
  - naive_concordance@naive_concordance
  - dynamic_auc@dynamic_auc

# The usual scores, as far as they apply to the outcome and the model.
defaults:
  - mse@mse
  - correlation@correlation
  - concordance@concordance
  - naive_concordance@naive_concordance
  - integrated_brier@integrated_brier
  - dynamic_auc@dynamic_auc
  - brier@brier
  - fdr@fdr
  - signature_size@signature_size

# Discrimination and error for a time-to-event outcome, and the signature's size.
defaults:
  - dynamic_auc@dynamic_auc
  - concordance@concordance
  - integrated_brier@integrated_brier
  - non_empty@non_empty
  - signature_size@signature_size

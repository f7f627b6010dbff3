# The Brier curve, its integral, and the signature's size.
defaults:
  - integrated_brier@integrated_brier
  - brier@brier
  - signature_size@signature_size

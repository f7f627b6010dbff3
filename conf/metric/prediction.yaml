# Concordance, which suits every outcome, and each outcome's usual error.
defaults:
  - concordance@concordance
  - integrated_brier@integrated_brier
  - mse@mse

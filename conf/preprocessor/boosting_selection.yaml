# Keep the features that componentwise boosting selects, for a time to an event.
defaults:
  - selected_by
  - /model@model: cox_boost

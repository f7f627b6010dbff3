# @package _global_
# A saved model on new cohorts. The command `hetbench validate` runs this.
defaults:
  - override /data: files
  - override /generator: observed
  - override /preprocessor: none
  - override /model: saved
  - override /validation: external
  - override /analysis: external_validation

title: External validation of a saved model
description: >-
  The model is scored exactly as it was saved, with its own preprocessing and cut-points. Nothing
  is fitted to these patients' outcomes.
replicates: 1

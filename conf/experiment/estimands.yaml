# @package _global_
# Bias, coverage and power of a model's estimates, where the true parameters are known.
defaults:
  - override /generator: transcriptome
  - override /preprocessor: none
  - override /model: cox
  - override /metric: concordance
  - override /analysis: performance

title: Bias, coverage and power
description: >-
  Cohorts are simulated from a model whose parameters are known. In each, the method estimates them
  with standard errors, and the estimates are compared with the truth as Morris, White and Crowther
  (2019) describe.
replicates: 1000

presets:
  transcriptome: {n: 300, features: 4, informative: 2, signal: 3, external_n: 200}

# @package _global_
# Does TMM beat plain counts per million when a few genes crowd out the rest?
defaults:
  - override /generator: negative_binomial
  - override /metric: concordance

title: Normalization of RNA-seq counts
description: Raw counts, log-CPM and TMM, as a few abundant genes take a more variable share of the reads.

hydra:
  sweeper:
    params:
      preprocessor: none,log_cpm,tmm
      generator.crowding_sd: "0,1,2"

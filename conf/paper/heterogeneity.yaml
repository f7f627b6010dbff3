# Sources of heterogeneity between studies (Zhang et al. 2020).
citation: Zhang et al. (2020)
found: >-
  Models do worse in other studies than in their own, by about 0.04 in concordance and 0.12 in AUC.
  Only a shared true model greatly reduces that gap.
experiments:
  heterogeneity:
    quick: &quick ["scenario=baseline,same_model", model=mas_o_menos, replicates=20]
    stand_in: Synthetic studies stand in for the paper's breast and ovarian cancer compendia.
  heterogeneity_binary:
    quick: *quick
    stand_in: Synthetic studies stand in for the paper's three gut microbiome studies.
  heterogeneity_platform:
    quick: *quick
    stand_in: Synthetic studies stand in for the paper's microarray and RNA-seq studies.

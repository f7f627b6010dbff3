# Normalization under handling effects (Ni and Qin 2021).
citation: Ni and Qin (2021)
found: >-
  Median normalization protects a survival model best. Quantile normalization tends to come last,
  closely behind vsn.
experiments:
  normalization:
    quick: ["handling=HE00Asso00,HE11Asso11", signal=moderate, replicates=40]
    stand_in: >-
      Synthetic arrays stand in for the paper's 96 ovarian tumors, to which alone its figures apply.
      `normalization.data=mskcc` downloads those.

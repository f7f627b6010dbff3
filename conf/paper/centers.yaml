# Single or multiple centers (Samaga et al. 2020).
citation: Samaga et al. (2020)
found: >-
  Discovery in several centers gives the lower prediction error. Discovery in one gives fewer false
  discoveries if the signal is weak or the cohort small. Validation in several centers estimates
  the error more precisely.
experiments:
  centers_signal:
    quick: ["generator.signal=0.14,0.25", replicates=100]
  centers_informative:
    quick: ["generator.informative=10,300", replicates=100]
  centers_sample_size:
    quick: ["generator.n=100,150,500", replicates=50]
  centers_error_estimate:
    quick: [replicates=20]

# The smallest design that meets a goal, and how well the simulation matches a pilot cohort.
defaults:
  - sample_size@sample_size
  - resemblance@resemblance

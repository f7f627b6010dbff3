# The smallest design that meets a goal, and how well the simulation matches a pilot cohort.
defaults:
  - sample_size@size
  - resemblance@resemblance

defaults:
  - _self_
  - data: none
  - generator: latent_batch
  - preprocessor: standardize_combat
  - model: lasso
  - validation: external
  - metric: standard
  - analysis: none
  - executor: local
  - experiment: null

output: outputs
seed: 1
replicates: 100
precision: null  # add replicates until the Monte Carlo errors are this small
max_replicates: 10000  # where precision gives up
workers: null  # all cores
dry_run: false
recompute: false  # compute everything again, whatever the store holds
fit_timeout: null  # seconds after which a fit is stopped and counted as crashed
interval_splits: auto  # extra resamplings for intervals on real cohorts: 20, or fewer on a large one
replay: null  # a replicate to run in the foreground, with tracebacks
objective: null  # the metric that precision watches, or that a sweeper such as Optuna optimizes
plugins: []  # Python files with components
baselines: []  # models that are run beside whichever are chosen

title: Prognostic model benchmark
description: ""
# An experiment's settings for a component, by its name, whenever that component is selected.
presets: {}
published: []
# What the report calls a key, a value or both, as in {generator.n: patients, signal=none: no signal}.
words: {}

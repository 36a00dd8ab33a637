# `roadstate preset NAME` replaces this section, and no other.
preset:
  name: quick
  folds: 0
  series:
    datasets: [chinatown, melbourne, dodgerloop-day]
    models: [mtp, mtp-paper, gradient-boosting]
    seeds: 1
  congestion:
    datasets: [simulated-freeway]
    models: [mtp, mtp-paper, gradient-boosting, persistence]
    seeds: 1
  surface:
    datasets: [simulated-winter]
    models: [mmtransformer, gradient-boosting, persistence]
    seeds: 1
  settings: {}

# CPU threads of each stage. The count can change the last bits of a result.
threads: 1

split:
  series: {}
  congestion: {horizons_min: [15, 30, 60]}
  surface: {horizons_min: [0, 60, 180]}

# The most training samples of any one class. The class prior is corrected afterwards.
encode:
  series: {undersample: null}
  congestion: {undersample: null}
  surface: {undersample: null}

augment:
  examples: 4

# Changes to a model's settings, by model and task. docs/settings.md lists them all.
train:
  mtp:
    series: {tau: 0.07}
    congestion: {tau: 0.07}

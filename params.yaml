# `roadstate preset NAME` replaces this section, and no other.
preset:
  name: quick
  folds: 0
  series:
    datasets: [chinatown, melbourne, dodgerloop-day]
    models: [mtp, mtp-paper, gradient-boosting, lightts]
    seeds: 1
    ablate:
      datasets: [chinatown]
      models: [mtp-paper]
      experiments:
        branches: {}
        components: {variants: {averaging: {fusion: average}}}
        lr: {values: [0.00001, 0.001]}
        t-sne: {features: 200}
  congestion:
    datasets: [simulated-freeway]
    models: [speednet, mtp, gradient-boosting, persistence, usual]
    seeds: 1
    ablate:
      datasets: [simulated-freeway]
      models: [mtp]
      experiments: {context: {}, encoding: {}, undersampling: {}}
  surface:
    datasets: [simulated-winter]
    models: [mmtransformer+gradient-boosting, mmtransformer, gradient-boosting, persistence, usual]
    seeds: 1
    ablate:
      datasets: [simulated-winter]
      models: [mmtransformer]
      experiments: {modalities: {}, attention: {}, steps: {values: [1, 3]}}
  stills:
    datasets: []
    models: [mmtransformer]
    seeds: 1
    ablate: {datasets: [], models: []}
  # Shorter training than the models' own, on simulated data only. The report says so.
  settings:
    speednet: {congestion: {epochs: 2}}
    mtp: {congestion: {epochs: 3, epoch_samples: 16000, min_steps: 0}}
    gradient-boosting: {congestion: {rounds: 50, max_samples: 16000}, surface: {rounds: 50, supplements: false}}
    mmtransformer: {surface: {supplements: false}}
    mmtransformer+gradient-boosting: {surface: {rounds: 50}}

# Your own data sets, to list under `datasets` above. For example:
#   my-city: {task: congestion, path: /srv/exports/city.csv, options: {unit: kmh}}
own_data: {}

# Modules that register your own models or tasks, such as pipeline.my_model.
plugins: []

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

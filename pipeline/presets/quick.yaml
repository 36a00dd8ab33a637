about: >-
  The three bundled archive sets and the two simulated sets, with a small example of each kind of experiment.
  No data is downloaded. It takes about seven minutes.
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

about: >-
  Every model on every real data set that can be fetched or mirrored, as in `full`, but with fewer seeds and only the
  main ablations. It takes about an hour of one core.
preset:
  name: brief
  folds: 0
  series:
    datasets: [chinatown, melbourne, dodgerloop-day]
    models: [mtp, mtp-paper, gradient-boosting, tst, shapenet, patchtst, svp-t, lightts, moderntcn, cafo, interpgn]
    seeds: 3
    ablate:
      datasets: [chinatown, melbourne, dodgerloop-day]
      models: [mtp, mtp-paper]
      experiments:
        branches: {seeds: 1}
        components: {datasets: [chinatown], seeds: 1}
        context: {seeds: 1}
        lr: {datasets: [chinatown], models: [mtp-paper], seeds: 1}
        tau: {datasets: [chinatown], models: [mtp-paper], seeds: 1}
        alpha: {datasets: [chinatown], models: [mtp-paper], seeds: 1}
        width: {datasets: [chinatown], models: [mtp-paper], seeds: 1}
        t-sne: {datasets: [chinatown]}
  congestion:
    datasets: [metr-la, pems-bay-16]
    models: [mtp, mtp-paper, gradient-boosting, persistence, tst, shapenet, patchtst, svp-t, lightts, moderntcn, cafo, interpgn]
    seeds: 1
    ablate:
      datasets: [metr-la]
      models: [mtp-paper]
      experiments: {t-sne: {}}
  surface:
    datasets: [eismoinfo]
    models: [mmtransformer, mmtransformer-paper, gradient-boosting, persistence]
    seeds: 1
    ablate:
      datasets: [eismoinfo]
      models: [mmtransformer-paper]
      experiments: {steps: {}}
  settings: {}

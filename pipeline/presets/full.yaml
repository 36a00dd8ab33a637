about: >-
  Every real data set that can be fetched or mirrored, all baselines, ablations and sweeps, and simulated-winter for
  the experiments with frames. It is sized for four hours on two cores, and resumes where it stopped.
preset:
  name: full
  folds: 0
  series:
    datasets: [chinatown, melbourne, dodgerloop-day]
    models: [mtp, mtp-paper, gradient-boosting, tst, shapenet, patchtst, svp-t, lightts, moderntcn, cafo, interpgn]
    seeds: 5
    ablate:
      datasets: [chinatown, melbourne, dodgerloop-day]
      models: [mtp, mtp-paper]
      experiments:
        branches: {}
        components: {datasets: [chinatown, dodgerloop-day]}
        context: {}
        additions: {}
        # mtp's closed-form head decides its answers on series, so no sweep of its network can move them.
        lr: {datasets: [chinatown, melbourne], models: [mtp-paper], seeds: 2}
        tau: {datasets: [chinatown, melbourne], models: [mtp-paper], seeds: 2}
        alpha: {datasets: [chinatown, melbourne], models: [mtp-paper], seeds: 2}
        width: {datasets: [chinatown, melbourne], models: [mtp-paper], seeds: 2}
        t-sne: {datasets: [chinatown]}
  congestion:
    datasets: [metr-la, pems-bay-16]
    models: [speednet, mtp, mtp-paper, gradient-boosting, persistence, usual, tst, shapenet, patchtst, svp-t, lightts, moderntcn, cafo, interpgn]
    seeds: 3
    ablate:
      datasets: [metr-la, pems-bay-16]
      models: [mtp, mtp-paper]
      experiments:
        branches: {datasets: [metr-la], seeds: 1}
        context: {datasets: [metr-la], seeds: 1}
        additions: {datasets: [pems-bay-16]}
        encoding: {datasets: [pems-bay-16], seeds: 1}
        undersampling: {datasets: [pems-bay-16], seeds: 1}
        t-sne: {datasets: [metr-la]}
  surface:
    datasets: [eismoinfo, simulated-winter]
    models: [mmtransformer+gradient-boosting, mmtransformer, mmtransformer-paper, concatenation, gradient-boosting, persistence, usual]
    seeds: 3
    ablate:
      datasets: [eismoinfo, simulated-winter]
      models: [mmtransformer, mmtransformer-paper]
      experiments:
        steps: {seeds: 1}
        attention: {}
        modalities: {}
        context: {datasets: [eismoinfo], seeds: 1}
        surface-additions: {datasets: [eismoinfo], seeds: 1}
        frame-additions: {datasets: [simulated-winter]}
        encoding: {datasets: [eismoinfo], seeds: 1}
        undersampling: {datasets: [eismoinfo], seeds: 1}
        prior: {datasets: [eismoinfo], seeds: 1}
  stills:
    datasets: [street-photos]
    models: [mmtransformer]
    seeds: 3
    ablate: {datasets: [], models: []}
  settings:
    # The road's temperature is the same on top of any model, so the ensemble alone fits it.
    mmtransformer: {surface: {supplements: false}}
    gradient-boosting: {surface: {supplements: false}}
    # No fewer than undersampling leaves, so this caps only the variant without it.
    mmtransformer-paper: {surface: {epoch_samples: 54000}}
    concatenation: {surface: {epoch_samples: 54000}}

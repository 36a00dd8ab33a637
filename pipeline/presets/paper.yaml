about: >-
  The papers' own settings: 15 runs, each with 5-fold validation within the training data, and ViT-B/16 fine-tuned.
  It needs a GPU. Windows have a stride of 1 step, and every test window is scored. On speeds, each epoch draws
  400,000 training windows anew, which on METR-LA is as many as a stride of 12 gives.
# Not measured: the steps of one fit of the paper's model, at 100 a second, or 8 with ViT-B/16.
gpu_minutes_a_fit:
  {chinatown: 0.1, melbourne: 0.3, dodgerloop-day: 0.1, pems-sf: 0.5, metr-la: 52, pems-bay: 52, eismoinfo: 11, simulated-winter: 13}
preset:
  name: paper
  folds: 5
  series:
    datasets: [chinatown, melbourne, dodgerloop-day, pems-sf]
    models: [mtp-paper, tst, shapenet, patchtst, svp-t, lightts, moderntcn, cafo, interpgn]
    seeds: 15
    ablate:
      datasets: [chinatown, melbourne, dodgerloop-day, pems-sf]
      models: [mtp-paper]
      experiments:
        branches: {}
        components: {}
        lr: {}
        tau: {}
        alpha: {}
        width: {}
        t-sne: {datasets: [chinatown]}
  congestion:
    datasets: [metr-la, pems-bay]
    models: [mtp-paper, tst, shapenet, patchtst, svp-t, lightts, moderntcn, cafo, interpgn, persistence, usual]
    seeds: 15
    ablate:
      datasets: [metr-la]
      models: [mtp-paper]
      experiments: {t-sne: {}}
  surface:
    datasets: [eismoinfo, simulated-winter]
    models: [mmtransformer-paper, concatenation, persistence, usual]
    seeds: 15
    ablate:
      datasets: [eismoinfo, simulated-winter]
      models: [mmtransformer-paper]
      experiments: {steps: {}, attention: {}, modalities: {}, encoding: {}, undersampling: {}}
  stills:
    datasets: []
    models: [mmtransformer]
    seeds: 1
    ablate: {datasets: [], models: []}
  settings:
    mtp-paper: {congestion: {epoch_samples: 400000}}
    tst: {congestion: {epochs: 50, epoch_samples: 400000}}
    patchtst: {congestion: {epochs: 50, epoch_samples: 400000}}
    svp-t: {congestion: {epochs: 50, epoch_samples: 400000}}
    lightts: {congestion: {epochs: 50, epoch_samples: 400000}}
    moderntcn: {congestion: {epochs: 50, epoch_samples: 400000}}
    cafo: {congestion: {epochs: 50, epoch_samples: 400000}}
    interpgn: {congestion: {epochs: 50, epoch_samples: 400000}}
    shapenet: {congestion: {epoch_samples: 400000}}
    # 54,000 is no fewer than undersampling leaves, so it caps only the variant without it.
    mmtransformer-paper: {surface: {configuration: "mmtransformer.settings:PAPER_ENCODER", epoch_samples: 54000}}
    concatenation: {surface: {configuration: "mmtransformer.settings:PAPER_ENCODER", epoch_samples: 54000}}

pretrain:
  # Each city's share of the batches. Only the first 70% of its record is read.
  cities: {metr-la: 0.42, pemsd7m: 0.36, aarhus: 0.22}
  # To compare settings, name a city here. It is not trained on, and its validation span is scored.
  held_out: null
  size: {state: 48, cell: 96, sent: 16, hidden: 64, head: 48, blocks: 3}
  rounds:
    - {epochs: 50, lr: 0.005, weight_decay: 0.02}
    - {epochs: 20, lr: 0.002, weight_decay: 0.02}
  seed: 0

# Makes the weights of the model `pretrained`. This folder is a DVC project of its own, so the study never runs it.
stages:
  pretrain:
    cmd: python pretrain.py
    deps:
      - pretrain.py
      - ../requirements.lock
      - ../src/roadstate/data
      - ../src/roadstate/features/speednet
      - ../src/roadstate/models/networks/speednet
      - ../src/roadstate/tasks/congestion
      - ../src/roadstate/training
    params: [pretrain]
    outs:
      - out/weights
    metrics:
      - out/metrics.json

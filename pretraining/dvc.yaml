# Makes the weights of the model `pretrained`. It stands apart from the study, which reads the shipped ones.
#   ./run dvc repro pretraining/dvc.yaml
#   cp data/pretrained/pretrained.* src/roadstate/models/networks/speednet/shipped/
stages:
  pretrain:
    wdir: ..
    cmd: python pretraining/pretrain.py
    deps:
      - pretraining/pretrain.py
      - requirements.lock
      - src/roadstate/data
      - src/roadstate/features/speednet
      - src/roadstate/models/networks/speednet
      - src/roadstate/tasks/congestion
      - src/roadstate/training
    params:
      - pretraining/params.yaml: [pretrain]
    outs:
      - data/pretrained
    metrics:
      - data/pretrained.json

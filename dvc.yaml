# One chain of stages, written out for series and repeated for the other two tasks at the end.
# A stage, its module in pipeline/ and its section of params.yaml share a name.
# Source reaches a stage through its recipe: see pipeline/configure.py.
stages:
  configure:
    cmd: python -m pipeline.configure
    deps: [pipeline, src/roadstate]
    params: [preset, train]
    outs: [data/recipes]

  download-series: &download
    <<: &series
      vars: [{task: series}]
      matrix: {dataset: "${preset.series.datasets}"}
    cmd: python -m pipeline.download ${item.dataset}
    deps:
      - data/recipes/${task}/download.json
      - src/roadstate/data/bundled
      - src/roadstate/data/simulators
    outs:
      - data/raw/${item.dataset}: {persist: true}

  validate-series: &validate
    <<: *series
    cmd: python -m pipeline.validate ${item.dataset}
    deps:
      - data/recipes/${task}/validate.json
      - data/raw/${item.dataset}
    outs:
      - data/valid/${item.dataset}
      - data/validation/${item.dataset}
    metrics:
      - data/validation/${item.dataset}.json

  label-series: &label
    <<: *series
    cmd: python -m pipeline.label ${task} ${item.dataset}
    deps:
      - data/recipes/${task}/label.json
      - data/valid/${item.dataset}
    outs:
      - data/labels/${item.dataset}
    plots:
      - data/labels/${item.dataset}.json: {template: bar_horizontal, x: count, y: class, title: "${item.dataset}"}

  split-series: &split
    <<: *series
    cmd: python -m pipeline.split ${task} ${item.dataset}
    deps:
      - data/recipes/${task}/split.json
      - data/valid/${item.dataset}
      - data/labels/${item.dataset}
    params: ["split.${task}"]
    outs:
      - data/splits/${item.dataset}
    metrics:
      - data/splits/${item.dataset}.json

  encode-series: &encode
    <<: *series
    cmd: python -m pipeline.encode ${task} ${item.dataset}
    deps:
      - data/recipes/${task}/encode.json
      - data/valid/${item.dataset}
      - data/labels/${item.dataset}
      - data/splits/${item.dataset}
    params: ["split.${task}", "encode.${task}"]
    outs:
      - data/encoded/${item.dataset}

  augment-series: &augment
    <<: *series
    cmd: python -m pipeline.augment ${task} ${item.dataset}
    deps:
      - data/recipes/${task}/augment.json
      - data/valid/${item.dataset}
      - data/encoded/${item.dataset}
    params: [augment, threads]
    outs:
      - data/augmented/${item.dataset}/embeddings
      - data/augmented/${item.dataset}/examples

  train-series: &train
    <<: &series-models
      vars: [{task: series}]
      matrix: {dataset: "${preset.series.datasets}", model: "${preset.series.models}"}
    cmd: python -m pipeline.train ${task} ${item.dataset} ${item.model}
    deps:
      - data/recipes/${task}/models/${item.model}.json
      - data/valid/${item.dataset}
      - data/encoded/${item.dataset}
      - data/augmented/${item.dataset}/embeddings
    params: ["preset.${task}.seeds", preset.folds, threads]
    outs:
      - data/models/${item.dataset}/${item.model}

  evaluate-series: &evaluate
    <<: *series-models
    cmd: python -m pipeline.evaluate ${task} ${item.dataset} ${item.model}
    deps:
      - data/recipes/${task}/evaluate.json
      - data/recipes/${task}/models/${item.model}.json
      - data/valid/${item.dataset}
      - data/encoded/${item.dataset}
      - data/models/${item.dataset}/${item.model}
    params: [augment, threads]
    outs:
      - data/results/${item.dataset}/${item.model}
    metrics:
      - data/results/${item.dataset}/${item.model}.json
    plots:
      - data/plots/${item.dataset}/${item.model}-confusion.json: {template: pipeline/plots/confusion.json}
      - data/plots/${item.dataset}/${item.model}-curve.json: {x: epoch, y: validation_macro_f1}

  ablate-series: &ablate
    vars: [{task: series}]
    matrix: {dataset: "${preset.series.ablate.datasets}", model: "${preset.series.ablate.models}"}
    cmd: python -m pipeline.ablate ${task} ${item.dataset} ${item.model}
    deps:
      - data/recipes/${task}/ablate/${item.dataset}/${item.model}.json
      - data/valid/${item.dataset}
      - data/encoded/${item.dataset}
      - data/augmented/${item.dataset}/embeddings
      - data/models/${item.dataset}/${item.model}
    params: [threads]
    outs:
      - data/results/${item.dataset}/${item.model}.ablations
    metrics:
      - data/results/${item.dataset}/${item.model}.ablations.json

  download-congestion:
    <<:
      - &congestion {vars: [{task: congestion}], matrix: {dataset: "${preset.congestion.datasets}"}}
      - *download
  validate-congestion: {<<: [*congestion, *validate]}
  label-congestion: {<<: [*congestion, *label]}
  split-congestion: {<<: [*congestion, *split]}
  encode-congestion: {<<: [*congestion, *encode]}
  augment-congestion: {<<: [*congestion, *augment]}
  train-congestion:
    <<:
      - &congestion-models
        vars: [{task: congestion}]
        matrix: {dataset: "${preset.congestion.datasets}", model: "${preset.congestion.models}"}
      - *train
  evaluate-congestion: {<<: [*congestion-models, *evaluate]}
  ablate-congestion:
    <<: *ablate
    vars: [{task: congestion}]
    matrix: {dataset: "${preset.congestion.ablate.datasets}", model: "${preset.congestion.ablate.models}"}

  download-surface:
    <<:
      - &surface {vars: [{task: surface}], matrix: {dataset: "${preset.surface.datasets}"}}
      - *download
  validate-surface: {<<: [*surface, *validate]}
  label-surface: {<<: [*surface, *label]}
  split-surface: {<<: [*surface, *split]}
  encode-surface: {<<: [*surface, *encode]}
  augment-surface: {<<: [*surface, *augment]}
  train-surface:
    <<:
      - &surface-models
        vars: [{task: surface}]
        matrix: {dataset: "${preset.surface.datasets}", model: "${preset.surface.models}"}
      - *train
  evaluate-surface: {<<: [*surface-models, *evaluate]}
  ablate-surface:
    <<: *ablate
    vars: [{task: surface}]
    matrix: {dataset: "${preset.surface.ablate.datasets}", model: "${preset.surface.ablate.models}"}

  report:
    cmd: python -m pipeline.report
    deps:
      - data/recipes/report.json
      - src/roadstate/study/templates
      - data/valid
      - data/splits
      - data/augmented
      - data/results
    outs:
      - reports/${preset.name}: {cache: false}

# One chain of stages, written out for series and repeated for the other tasks at the end.
# A stage and its module in pipeline/ share a name. Its recipe, which `configure` writes, holds its settings from
# params.yaml, a hash of each module that it imports, and the locked versions of its libraries.
stages:
  checksum:
    foreach: ${own_data}
    do:
      cmd: python -m pipeline.checksum ${key}
      deps: ["${item.path}"]
      outs: ["pipeline/checksums/${key}.json"]

  configure:
    cmd: python -m pipeline.configure
    deps: [pipeline, src/roadstate, requirements.lock]
    params: [params.yaml: null]
    outs: [data/recipes]

  download-series: &download
    matrix: &series {dataset: "${preset.series.datasets}"}
    cmd: python -m pipeline.download ${item.dataset}
    deps:
      - data/recipes/${item.dataset}/download.json
    outs:
      - data/raw/${item.dataset}: {persist: true}

  validate-series: &validate
    matrix: *series
    cmd: python -m pipeline.validate ${item.dataset}
    deps:
      - data/recipes/${item.dataset}/validate.json
      - data/raw/${item.dataset}
    outs:
      - data/valid/${item.dataset}
      - data/validation/${item.dataset}
    metrics:
      - data/validation/${item.dataset}.json

  label-series: &label
    matrix: *series
    cmd: python -m pipeline.label ${item.dataset}
    deps:
      - data/recipes/${item.dataset}/label.json
      - data/valid/${item.dataset}
    outs:
      - data/labels/${item.dataset}
    plots:
      - data/labels/${item.dataset}.json: {template: bar_horizontal, x: count, y: class, title: "${item.dataset}"}

  split-series: &split
    matrix: *series
    cmd: python -m pipeline.split ${item.dataset}
    deps:
      - data/recipes/${item.dataset}/split.json
      - data/valid/${item.dataset}
      - data/labels/${item.dataset}
    outs:
      - data/splits/${item.dataset}
    metrics:
      - data/splits/${item.dataset}.json

  encode-series: &encode
    matrix: *series
    cmd: python -m pipeline.encode ${item.dataset}
    deps:
      - data/recipes/${item.dataset}/encode.json
      - data/valid/${item.dataset}
      - data/labels/${item.dataset}
      - data/splits/${item.dataset}
    outs:
      - data/encoded/${item.dataset}

  augment-series: &augment
    matrix: *series
    cmd: python -m pipeline.augment ${item.dataset}
    deps:
      - data/recipes/${item.dataset}/augment.json
      - data/valid/${item.dataset}
      - data/encoded/${item.dataset}
    outs:
      - data/augmented/${item.dataset}/embeddings
      - data/augmented/${item.dataset}/examples

  train-series: &train
    matrix: &series-models {<<: *series, model: "${preset.series.models}"}
    cmd: python -m pipeline.train ${item.dataset} ${item.model}
    deps:
      - data/recipes/${item.dataset}/train/${item.model}.json
      - data/valid/${item.dataset}
      - data/encoded/${item.dataset}
      - data/augmented/${item.dataset}/embeddings
    outs:
      - data/models/${item.dataset}/${item.model}

  evaluate-series: &evaluate
    matrix: *series-models
    cmd: python -m pipeline.evaluate ${item.dataset} ${item.model}
    deps:
      - data/recipes/${item.dataset}/evaluate/${item.model}.json
      - data/valid/${item.dataset}
      - data/encoded/${item.dataset}
      - data/models/${item.dataset}/${item.model}
    outs:
      - data/results/${item.dataset}/${item.model}
    metrics:
      - data/results/${item.dataset}/${item.model}.json
    plots:
      - data/plots/${item.dataset}/${item.model}-confusion.json: {template: pipeline/plots/confusion.json}
      - data/plots/${item.dataset}/${item.model}-curve.json: {x: epoch, y: validation_macro_f1}

  ablate-series: &ablate
    matrix: {dataset: "${preset.series.ablate.datasets}", model: "${preset.series.ablate.models}"}
    cmd: python -m pipeline.ablate ${item.dataset} ${item.model}
    deps:
      - data/recipes/${item.dataset}/ablate/${item.model}.json
      - data/valid/${item.dataset}
      - data/encoded/${item.dataset}
      - data/augmented/${item.dataset}/embeddings
      - data/models/${item.dataset}/${item.model}
    outs:
      - data/results/${item.dataset}/${item.model}.ablations
    metrics:
      - data/results/${item.dataset}/${item.model}.ablations.json

  report:
    cmd: python -m pipeline.report
    deps: [data/recipes/report.json, data/valid, data/splits, data/augmented, data/results]
    outs:
      - reports/${preset.name}: {cache: false}

  # DVC cannot loop over tasks and then over each one's lists. A new task is a copy of one of these blocks.
  download-congestion: {<<: *download, matrix: &congestion {dataset: "${preset.congestion.datasets}"}}
  validate-congestion: {<<: *validate, matrix: *congestion}
  label-congestion: {<<: *label, matrix: *congestion}
  split-congestion: {<<: *split, matrix: *congestion}
  encode-congestion: {<<: *encode, matrix: *congestion}
  augment-congestion: {<<: *augment, matrix: *congestion}
  train-congestion: {<<: *train, matrix: &congestion-models {<<: *congestion, model: "${preset.congestion.models}"}}
  evaluate-congestion: {<<: *evaluate, matrix: *congestion-models}
  ablate-congestion:
    <<: *ablate
    matrix: {dataset: "${preset.congestion.ablate.datasets}", model: "${preset.congestion.ablate.models}"}

  download-surface: {<<: *download, matrix: &surface {dataset: "${preset.surface.datasets}"}}
  validate-surface: {<<: *validate, matrix: *surface}
  label-surface: {<<: *label, matrix: *surface}
  split-surface: {<<: *split, matrix: *surface}
  encode-surface: {<<: *encode, matrix: *surface}
  augment-surface: {<<: *augment, matrix: *surface}
  train-surface: {<<: *train, matrix: &surface-models {<<: *surface, model: "${preset.surface.models}"}}
  evaluate-surface: {<<: *evaluate, matrix: *surface-models}
  ablate-surface:
    <<: *ablate
    matrix: {dataset: "${preset.surface.ablate.datasets}", model: "${preset.surface.ablate.models}"}

  download-stills: {<<: *download, matrix: &stills {dataset: "${preset.stills.datasets}"}}
  validate-stills: {<<: *validate, matrix: *stills}
  label-stills: {<<: *label, matrix: *stills}
  split-stills: {<<: *split, matrix: *stills}
  encode-stills: {<<: *encode, matrix: *stills}
  augment-stills: {<<: *augment, matrix: *stills}
  train-stills: {<<: *train, matrix: &stills-models {<<: *stills, model: "${preset.stills.models}"}}
  evaluate-stills: {<<: *evaluate, matrix: *stills-models}
  ablate-stills:
    <<: *ablate
    matrix: {dataset: "${preset.stills.ablate.datasets}", model: "${preset.stills.ablate.models}"}

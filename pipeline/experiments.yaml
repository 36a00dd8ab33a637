# The ablations and sweeps. A preset names those that it runs, and may change any key or add its own.
# A variant is left out for a model, or on a data set, where it can change nothing.
branches:
  title: Without one branch; any context goes with the series branch
  models: [mtp, mtp-paper]
  variants:
    without-visual: {visual: false}
    without-textual: {textual: false}
    without-series: {numeric: false}
components:
  title: Without one component
  models: [mtp, mtp-paper]
  variants:
    without-supervised-contrast: {alpha: 0}
    without-cross-modal-contrast: {beta: 0}
    averaging: {fusion: average}
    without-fir: {fir: false}
context:
  title: Without context
  variants:
    without-context: {context: false}
additions:
  title: Without one of our additions
  models: [mtp]
  variants:
    without-kernel-head: {kernel_weight: 0}
    without-transitions: {transitions: false}
surface-additions:
  title: Without one of our additions
  models: [mmtransformer]
  variants:
    without-stores: {stores: false}
    without-persist: {persist: false}
    without-positions: {positions: false}
    one-member: {members: 1}
    without-dropout: {dropout: 0, forecast_dropout: 0, hidden_dropout: 0}
    three-layers: {layers: 3}
frame-additions:
  title: Without one of our additions for frames
  models: [mmtransformer]
  variants:
    own-visual-features: {share_visual: false}
    frames-in-full: {frames_share: 1}
    class-token-only: {patch_mean: false}
encoding:
  title: One-hot in place of soft label encoding
  variants:
    one-hot: {soft_label: 0}
undersampling:
  title: With and without undersampling
  variants:
    undersampled: {per_class: 6000}
    not-undersampled: {per_class: null}
prior:
  title: Undersampled, with neither the prior corrected nor any calibration
  variants:
    uncorrected: {per_class: 6000, correct_prior: false, calibrate: false}
steps:
  title: Steps of input
  models: [mmtransformer, mmtransformer-paper]
  sweep: window
  values: [1, 3, 5]
attention:
  title: Cross-attention against concatenation
  models: [mmtransformer, mmtransformer-paper]
  variants:
    concatenation: {fusion: concatenation}
modalities:
  title: Frames, fields or both
  models: [mmtransformer, mmtransformer-paper]
  variants:
    frames-only: {inputs: frames}
    fields-only: {inputs: fields}
lr:
  title: Learning rate
  sweep: lr
  values: [0.00001, 0.00005, 0.0001, 0.0005, 0.001]
tau:
  title: Temperature τ
  models: [mtp, mtp-paper]
  sweep: tau
  values: [0.01, 0.05, 0.1, 0.2, 0.5]
alpha:
  title: Weight α of the supervised contrastive loss
  models: [mtp, mtp-paper]
  sweep: alpha
  values: [0.01, 0.1, 0.3, 0.5, 1.0]
width:
  title: Width
  models: [mtp, mtp-paper]
  sweep: width
  values: [32, 64, 128, 256]
t-sne:
  title: Features by t-SNE
  models: [mtp, mtp-paper]
  features: 600

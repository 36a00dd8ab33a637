"""The training that MTP's eight baselines share by default. Each states only what differs."""

from typing import Any

SERIES: dict[str, Any] = {
    "context": False,
    "epochs": 30,
    "min_steps": 100,
    "batch_size": 32,
    "lr": 3e-3,
    "predict_batch": 32,
}
CONGESTION: dict[str, Any] = {
    "context": False,
    "epochs": 6,
    "epoch_samples": 50_000,
    "min_steps": 200,
    "batch_size": 256,
    "lr": 5e-3,
    "predict_batch": 1024,
}

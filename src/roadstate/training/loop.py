"""The one training loop. Each epoch has its own seed, so a run that resumes ends as an unbroken one does."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from roadstate.errors import RoadstateError
from roadstate.features.blocks import Inputs
from roadstate.files import atomic_file
from roadstate.models.network import Batch, ModelSettings, Network, cross_entropy
from roadstate.progress import progress
from roadstate.tasks.base import Samples
from roadstate.tasks.sampling import at_most
from roadstate.tasks.scores import confusion, measures
from roadstate.training.device import device, run_network, tensors

CURVE_SAMPLES = 20_000
"""Validation samples scored after each epoch."""
CHECKPOINT_EVERY_S = 5.0

Curve = list[dict[str, float]]


@dataclass
class _State:
    """What a checkpoint holds besides the weights and the optimizer."""

    curve: Curve = field(default_factory=list)
    best_loss: float = math.inf
    best_weights: dict[str, Any] | None = None


def _batch(inputs: Inputs, samples: Samples) -> tuple[Batch, torch.Tensor]:
    return tensors(inputs(samples.index)), torch.as_tensor(samples.labels, dtype=torch.long, device=device())


@dataclass(frozen=True)
class _Drawer:
    """A `Draw`."""

    inputs: Inputs
    samples: Samples
    seed: int

    def __call__(self, limit: int) -> tuple[Batch, torch.Tensor]:
        return _batch(self.inputs, at_most(self.samples, limit, self.seed))

    def parts(self, limit: int | None, size: int) -> Iterator[tuple[Batch, torch.Tensor]]:
        samples = at_most(self.samples, limit, self.seed)
        return (_batch(self.inputs, samples[start : start + size]) for start in range(0, len(samples), size))


def _rate(settings: ModelSettings, step: int, steps: int) -> float:
    rising = max(settings.warmup * steps, 1)
    if step < rising:
        return min((step + 1) / rising, 1)
    return 1 if settings.schedule == "constant" else (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


def _epoch_batches(count: int, settings: ModelSettings, random: np.random.Generator) -> list[np.ndarray]:
    """Batches of near-equal size, so that none is left with one sample."""
    size = min(math.ceil(count * settings.epoch_share), settings.epoch_samples or count)
    batches: list[np.ndarray] = []
    while not batches or len(batches) * settings.epochs < settings.min_steps:
        batches += np.array_split(random.choice(count, size, replace=False), math.ceil(size / settings.batch_size))
    return batches


def _validate(network: Network, inputs: Inputs, samples: Samples, shift: np.ndarray) -> dict[str, float]:
    logits = run_network(network, inputs, samples.index) + shift
    predicted = logits.argmax(axis=-1)
    counts = [confusion(*pair, network.shape.classes) for pair in zip(samples.labels.T, predicted.T, strict=True)]
    scores = measures(np.stack(counts))
    loss = cross_entropy(torch.from_numpy(logits), torch.from_numpy(samples.labels).long())
    return {"validation_loss": loss.item()} | {
        f"validation_{name}": float(scores[name].mean()) for name in ("accuracy", "macro_f1")
    }


def _descend(
    network: Network,
    inputs: Inputs,
    samples: Samples,
    validate: Callable[[], dict[str, float]] | None,
    seed: int,
    checkpoint: Path | None,
) -> Curve:
    settings, optimizer, state = network.settings, network.optimizer(), _State()
    rates = [group["lr"] for group in optimizer.param_groups]
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device(), weights_only=True)
        network.load_state_dict(saved.pop("weights"))
        optimizer.load_state_dict(saved.pop("optimizer"))
        state = _State(**saved)
    saved_at = time.monotonic()
    for epoch in progress(range(len(state.curve), settings.epochs), "training", unit="epoch"):
        random = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(random.integers(2**63)))
        batches, total = _epoch_batches(len(samples), settings, random), torch.zeros((), device=device())
        network.train()
        for step, rows in enumerate(batches, start=epoch * len(batches)):
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * _rate(settings, step, settings.epochs * len(batches))
            loss = network.loss(*_batch(inputs, samples[rows]))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach()
        if not total.isfinite():
            raise RoadstateError(f"Training diverged in epoch {epoch + 1}. Try --set lr={settings.lr / 10:g}.")
        point = {"train_loss": total.item() / len(batches)} | (validate() if validate else {})
        state.curve.append(point)
        if settings.keep == "best" and point.get("validation_loss", math.inf) < state.best_loss:
            state.best_loss, state.best_weights = (
                point["validation_loss"],
                copy.deepcopy(network.state_dict()),
            )
        if checkpoint and (time.monotonic() - saved_at > CHECKPOINT_EVERY_S):
            with atomic_file(checkpoint) as draft, draft.open("wb") as file:
                torch.save(
                    {"weights": network.state_dict(), "optimizer": optimizer.state_dict(), **vars(state)},
                    file,
                )
            saved_at = time.monotonic()
    if state.best_weights is not None:
        network.load_state_dict(state.best_weights)
    return state.curve


def train(
    network: Network,
    inputs: Inputs,
    samples: Samples,
    validation: Samples,
    shift: np.ndarray,
    seed: int,
    checkpoint: Path | None = None,
) -> Curve:
    """Train in place and return the scores by epoch. `shift` [H, K] corrects the logits' class prior."""
    draw, watched = _Drawer(inputs, samples, seed), at_most(validation, CURVE_SAMPLES, seed=0)
    network.to(device()).before_training(draw)
    curve: Curve = []
    if network.settings.epochs:
        validate = (lambda: _validate(network, inputs, watched, shift)) if len(watched) else None
        curve = _descend(network, inputs, samples, validate, seed, checkpoint)
    torch.manual_seed(seed)
    network.eval().after_training(draw, _Drawer(inputs, validation, seed) if len(validation) else None)
    return curve

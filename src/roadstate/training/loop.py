"""The one training loop. Each epoch has its own seed, so a run that resumes ends as an unbroken one does."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from roadstate.errors import RoadstateError
from roadstate.files import atomic_file
from roadstate.progress import progress
from roadstate.training.device import device
from roadstate.training.samplers import Curve

CHECKPOINT_EVERY_S = 5.0

Item = TypeVar("Item")


@dataclass(frozen=True, kw_only=True)
class Descent(Generic[Item]):
    """A module's training by gradient descent. An item is whatever names a batch: cells, whole steps or a number."""

    module: nn.Module
    optimizer: torch.optim.Optimizer
    epochs: int
    batches: Callable[[np.random.Generator], Sequence[Item]]
    """Draws one epoch's items. Every epoch has as many."""
    loss: Callable[[Item], Tensor]
    rate: Callable[[int, int], float]
    """The factor on the learning rate, from the step and the count of steps."""
    validate: Callable[[nn.Module], dict[str, float]] | None = None
    """Scores a module after each epoch, with its `validation_loss` among them."""
    keep: Literal["best", "last"] = "last"
    clip_norm: float | None = None
    average_decay: float | None = None
    """Validate and keep an exponential moving average of the weights."""
    bfloat16: bool = False
    """Work out the loss under autocast."""


@dataclass
class _State:
    """What a checkpoint holds besides the weights and the optimizer."""

    curve: Curve = field(default_factory=list)
    best_loss: float = math.inf
    best_weights: dict[str, Any] | None = None


def _follow(average: nn.Module, module: nn.Module, decay: float) -> None:
    with torch.no_grad():
        for mean, now in zip(average.state_dict().values(), module.state_dict().values(), strict=True):
            mean.copy_(mean.lerp(now, 1 - decay) if now.is_floating_point() else now)


def _run_epoch(descent: Descent, kept: nn.Module, rates: list[float], epoch: int, seed: int) -> float:
    """Returns the mean loss."""
    random = np.random.default_rng([seed, epoch])
    torch.manual_seed(int(random.integers(2**63)))
    batches = descent.batches(random)
    total = torch.zeros((), device=device())
    descent.module.train()
    for step, item in enumerate(batches, start=epoch * len(batches)):
        factor = descent.rate(step, descent.epochs * len(batches))
        for group, rate in zip(descent.optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * factor
        with torch.autocast(device().type, torch.bfloat16, enabled=descent.bfloat16):
            loss = descent.loss(item)
        descent.optimizer.zero_grad()
        loss.backward()
        if descent.clip_norm:
            nn.utils.clip_grad_norm_(descent.module.parameters(), descent.clip_norm)
        descent.optimizer.step()
        if descent.average_decay:
            # The average starts short, or the first weights would linger in it.
            _follow(kept, descent.module, min(descent.average_decay, (1 + step) / (10 + step)))
        total += loss.detach()
    if not total.isfinite():
        raise RoadstateError(f"Training diverged in epoch {epoch + 1}. Try --set lr={max(rates) / 10:g}.")
    return total.item() / len(batches)


def descend(descent: Descent, seed: int, checkpoint: Path | None = None) -> Curve:
    """Train the module in place, and return the scores by epoch."""
    kept = copy.deepcopy(descent.module) if descent.average_decay else descent.module
    parts: dict[str, Any] = {"module": descent.module, "kept": kept, "optimizer": descent.optimizer}
    rates = [group["lr"] for group in descent.optimizer.param_groups]
    state = _State()
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device(), weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved.pop(name))
        state = _State(**saved)
    saved_at = time.monotonic()
    for epoch in progress(range(len(state.curve), descent.epochs), "training", unit="epoch"):
        point = {"train_loss": _run_epoch(descent, kept, rates, epoch, seed)}
        if descent.validate:
            point |= descent.validate(kept)
        state.curve.append(point)
        if descent.keep == "best" and point.get("validation_loss", math.inf) < state.best_loss:
            state.best_loss = point["validation_loss"]
            state.best_weights = copy.deepcopy(kept.state_dict())
        if checkpoint and time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
            with atomic_file(checkpoint) as draft, draft.open("wb") as file:
                torch.save({name: part.state_dict() for name, part in parts.items()} | vars(state), file)
            saved_at = time.monotonic()
    descent.module.load_state_dict(state.best_weights or kept.state_dict())
    return state.curve

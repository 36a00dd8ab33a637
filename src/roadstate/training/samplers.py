"""How long training runs, what each epoch draws, and how the learning rate moves."""

import math
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from roadstate.settings import Settings

Curve = list[dict[str, float]]
"""The scores after each epoch."""


class DescentSettings(Settings):
    """Training by gradient descent."""

    epochs: NonNegativeInt = 50
    batch_size: PositiveInt = 64
    lr: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.01
    warmup: float = Field(default=0.1, ge=0, le=1)
    """The share of the steps over which the learning rate rises."""
    schedule: Literal["cosine", "constant"] = "cosine"
    min_steps: NonNegativeInt = 0
    """Epochs on little data are lengthened, so that there are this many steps in all."""
    epoch_samples: PositiveInt | None = None
    """Each epoch draws at most this many of the training samples, anew."""
    epoch_share: float = Field(default=1.0, gt=0, le=1)
    """And at most this share of them. Windows overlap, so a few passes over all of them already overfit."""
    keep: Literal["best", "last"] = "last"
    """The epoch whose weights are kept: the best by validation loss, or the last."""


def rate_factor(settings: DescentSettings, step: int, steps: int) -> float:
    """The factor on the learning rate: a linear rise, then the schedule."""
    rising = max(settings.warmup * steps, 1)
    if step < rising:
        return min((step + 1) / rising, 1)
    if settings.schedule == "constant":
        return 1
    return (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


def epoch_batches(count: int, settings: DescentSettings, random: np.random.Generator) -> list[np.ndarray]:
    """Batches of positions below `count`, which may stand for cases, cells or whole time steps.

    They are of near-equal size, so that none is left with one sample.
    """
    size = min(math.ceil(count * settings.epoch_share), settings.epoch_samples or count)
    batches: list[np.ndarray] = []
    while not batches or len(batches) * settings.epochs < settings.min_steps:
        batches += np.array_split(random.choice(count, size, replace=False), math.ceil(size / settings.batch_size))
    return batches

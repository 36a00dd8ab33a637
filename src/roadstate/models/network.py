"""What every architecture is to the training loop. B samples, H horizons, K classes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.features.blocks import InputSettings
from roadstate.records import Array

Batch = dict[str, Tensor]


class Draw(Protocol):
    """Hands out training samples, with their labels [B, H]."""

    def __call__(self, limit: int) -> tuple[Batch, Tensor]:
        """At most so many, at random, as one batch."""

    def parts(self, limit: int | None, size: int) -> Iterator[tuple[Batch, Tensor]]:
        """At most so many, or all, in batches of `size`."""


class ModelSettings(InputSettings):
    """How a model is trained. Each architecture adds its own settings."""

    epochs: NonNegativeInt = 50
    batch_size: PositiveInt = 64
    lr: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.01
    warmup: float = Field(0.1, ge=0, le=1)
    """The share of the steps over which the learning rate rises."""
    schedule: Literal["cosine", "constant"] = "cosine"
    min_steps: NonNegativeInt = 0
    """Epochs on little data are lengthened, so that there are this many steps in all."""
    epoch_samples: PositiveInt | None = None
    """Each epoch draws at most this many of the training samples, anew."""
    epoch_share: float = Field(1.0, gt=0, le=1)
    """And at most this share of them. Windows overlap, so a few passes over all of them already overfit."""
    max_samples: PositiveInt | None = None
    """A cap on the training samples that are used at all."""
    per_class: PositiveInt | None = None
    """Undersample the training data to this many a class."""
    correct_prior: bool = True
    """Undo the shift that undersampling gives the classes."""
    calibrate: bool = True
    """Fit the probabilities and the decision rule on validation data."""
    keep: Literal["best", "last"] = "last"
    """The epoch whose weights are kept: the best by validation loss, or the last."""
    predict_batch: PositiveInt = 512


@dataclass(frozen=True, kw_only=True)
class Shape:
    """The sizes that a network is built for."""

    inputs: dict[str, tuple[int, ...]]
    """The shape of each entry of a batch, without B."""
    classes: int
    horizons_min: tuple[int, ...] = ()
    sites: int = 0
    """A batch's `site` runs from 0, for a new site, to this."""
    steps_per_day: float = 24.0
    tables: dict[str, Array] = field(default_factory=dict)
    """Fixed tables that a batch points into, such as the embeddings of the text's clauses."""

    @property
    def horizons(self) -> int:
        """H. A series has one answer."""
        return max(len(self.horizons_min), 1)


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
    """The mean over all labels [B, H] that are not -1, for logits [B, H, K]."""
    return F.cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=-1, label_smoothing=smoothing)


class Network(nn.Module):
    """An architecture. All that it learns is in its `state_dict`, and all its randomness comes from torch."""

    Settings: ClassVar[type[ModelSettings]] = ModelSettings
    defaults: ClassVar[dict[str, dict[str, Any]]] = {}
    """The tasks that it runs on, each with the settings that differ there."""

    def __init__(self, shape: Shape, settings: Any) -> None:
        super().__init__()
        self.shape = shape
        self.settings = settings

    def forward(self, batch: Batch) -> Tensor:
        """Logits [B, H, K]. In evaluation mode a sample's logits do not depend on its batch-mates."""
        raise NotImplementedError

    def answers(self, horizon_min: int | None) -> bool:
        """Whether its logits at this horizon mean anything."""
        return True

    def loss(self, batch: Batch, labels: Tensor) -> Tensor:
        """What a training step minimises."""
        return cross_entropy(self(batch), labels)

    def optimizer(self) -> torch.optim.Optimizer:
        """AdamW over all that is trainable."""
        trainable = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return torch.optim.AdamW(trainable, self.settings.lr, weight_decay=self.settings.weight_decay, fused=True)

    def before_training(self, draw: Draw) -> None:
        """Start from the data or from pretrained weights. It is not called when a model is loaded."""

    def after_training(self, draw: Draw, draw_validation: Draw | None) -> None:
        """Fit whatever is not learned by gradient. There is no validation data in a refit."""

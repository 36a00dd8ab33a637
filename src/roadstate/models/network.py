"""The base of a neural architecture that maps a batch to class logits. B samples, H horizons, K classes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.models.predictor import PredictorSettings
from roadstate.records import Array
from roadstate.training.device import Batch
from roadstate.training.samplers import DescentSettings

__all__ = ["Batch", "Draw", "ModelSettings", "Network", "Shape", "cross_entropy"]


class Draw(Protocol):
    """Hands out training samples, with their labels [B, H]."""

    def __call__(self, limit: int) -> tuple[Batch, Tensor]:
        """At most so many, at random, as one batch."""

    def parts(self, limit: int | None, size: int) -> Iterator[tuple[Batch, Tensor]]:
        """At most so many, or all, in batches of `size`."""


class ModelSettings(PredictorSettings, DescentSettings):
    """The settings of any network. Each architecture adds its own."""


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

    @classmethod
    def build(cls, shape: Shape, settings: Any) -> "Network":
        """The network for this shape. An architecture may have another class for some task."""
        return cls(shape, settings)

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

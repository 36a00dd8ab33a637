"""Persistence: the road stays as it is."""

from typing import Any, ClassVar

from torch import Tensor
from torch.nn import functional as F

from roadstate.models.network import Batch, Network

_UNTRAINED = {"epochs": 0, "context": False, "window": 1, "calibrate": False, "correct_prior": False}
CERTAIN = 20.0


class Persistence(Network):
    """The class at t, at every horizon. Where that is unknown, all classes are as likely."""

    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        task: {**_UNTRAINED, "predict_batch": 65_536} for task in ("congestion", "surface")
    }

    def answers(self, horizon_min: int | None) -> bool:
        """Horizon 0 is for sites whose state is not measured, where there is nothing to carry on."""
        return bool(horizon_min)

    def forward(self, batch: Batch) -> Tensor:
        logits = CERTAIN * F.one_hot(batch["current"].long() + 1, self.shape.classes + 1)[:, 1:]
        forecasts = logits.new_tensor([self.answers(minutes) for minutes in self.shape.horizons_min])
        return logits[:, None] * forecasts[:, None]

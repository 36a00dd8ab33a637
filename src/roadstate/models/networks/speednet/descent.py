"""Gradient descent as pretraining and tuning both run it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from roadstate.models.networks.speednet.batches import Turn
from roadstate.models.networks.speednet.module import SpeedModule
from roadstate.models.networks.speednet.settings import SpeednetSettings
from roadstate.training.device import device, has_bfloat16
from roadstate.training.loop import Curve, Descent, descend
from roadstate.training.samplers import rate_factor

LOCAL_RATE = 2
COVARIATE_RATE = 6
EDGE_RATE = 15
TIE_RATE = 4
"""Factors on the learning rate: for the weights that a fit adds, and for the choice of neighbours."""


class Optimizers(torch.optim.Optimizer):
    """Muon for the hidden matrices, which learns more from a short budget, and AdamW for the rest."""

    def __init__(self, module: SpeedModule, settings: SpeednetSettings) -> None:
        rest = dict(module.weights)
        edges = [rest.pop(name) for name in list(rest) if name == "local_edges"]
        covariates = [rest.pop(name) for name in list(rest) if name == "local_covariates"]
        local = [rest.pop(name) for name in list(rest) if name.startswith("local")]
        ties = [rest.pop(name) for name in list(rest) if name.startswith("tie")]
        hidden = [name for name in rest if not name.endswith("bias") and name != "head_out"]
        matrices = [rest.pop(name) for name in hidden]
        groups: list[dict[str, Any]] = [
            {"params": list(rest.values())},
            {"params": local, "lr": settings.lr * LOCAL_RATE},
            {"params": covariates, "lr": settings.lr * COVARIATE_RATE},
            {"params": edges, "lr": settings.lr * EDGE_RATE, "weight_decay": 0},
            {"params": ties, "lr": settings.lr * TIE_RATE, "weight_decay": 0},
        ]
        self.parts = (
            torch.optim.AdamW(groups, settings.lr, betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True),
            torch.optim.Muon(matrices, settings.lr, settings.weight_decay, adjust_lr_fn="match_rms_adamw"),
        )

    @property
    def param_groups(self) -> list[dict[str, Any]]:  # type: ignore[override]
        return [group for part in self.parts for group in part.param_groups]

    def step(self, closure: Any = None) -> Any:
        for part in self.parts:
            part.step()

    def zero_grad(self, set_to_none: bool = True) -> None:
        for part in self.parts:
            part.zero_grad(set_to_none)

    def state_dict(self) -> dict[str, Any]:
        return {"parts": [part.state_dict() for part in self.parts]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for part, state in zip(self.parts, state_dict["parts"], strict=True):
            part.load_state_dict(state)


def train(
    weights: dict[str, np.ndarray],
    settings: SpeednetSettings,
    batches: Callable[[np.random.Generator], Sequence[Turn]],
    seed: int,
    validate: Callable[[dict[str, np.ndarray]], dict[str, float]] | None = None,
    checkpoint: Path | None = None,
    average_decay: float | None = None,
) -> tuple[dict[str, np.ndarray], Curve]:
    """The weights after training, and the scores by epoch."""
    module = SpeedModule(weights, settings.dropout).to(device())

    def loss(turn: Turn) -> torch.Tensor:
        episode, steps = turn
        return module.loss({name: tensor.to(device()) for name, tensor in episode.batch(steps).items()})

    def score(kept: nn.Module) -> dict[str, float]:
        assert isinstance(kept, SpeedModule)
        return validate(kept.arrays()) if validate else {}

    descent = Descent(
        module=module,
        optimizer=Optimizers(module, settings),
        epochs=settings.epochs,
        batches=batches,
        loss=loss,
        rate=partial(rate_factor, settings),
        validate=score if validate else None,
        keep=settings.keep,
        average_decay=average_decay,
        bfloat16=has_bfloat16(),
    )
    curve = descend(descent, seed, checkpoint)
    return module.arrays(), curve

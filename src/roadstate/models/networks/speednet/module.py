"""The network as a torch module with its loss, for the training loop."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.features.speednet.survey import TIES
from roadstate.features.speednet.window import CELL_FEATURES, TARGET_FEATURES
from roadstate.models.networks.speednet import network
from roadstate.models.networks.speednet.network import HEADS, LEVELS, MEDIAN, Local, Operations

MEDIAN_WEIGHT = 4
"""The median counts as so many quantiles in the loss."""


@dataclass(frozen=True)
class Size:
    """The widths of a new network."""

    state: int
    cell: int
    sent: int
    hidden: int
    head: int
    blocks: int


def new_weights(size: Size, seed: int) -> dict[str, np.ndarray]:
    """Random weights, whose forecast is close to persistence."""
    random = np.random.default_rng(seed)
    weights = {}

    def add(name: str, outputs: int, inputs: int, gain: float = 1, bias: bool = True) -> None:
        weights[name] = random.normal(0, gain / inputs**0.5, (outputs, inputs)).astype(np.float32)
        if bias:
            weights[f"{name}_bias"] = np.zeros((outputs, 1), np.float32)

    add("tie_in", 24, TIES, gain=3)
    add("tie_out", size.blocks * HEADS, 24, gain=2)
    add("cell_in", size.cell, CELL_FEATURES)
    add("cell_out", size.state, size.cell)
    for block in range(size.blocks):
        add(f"send{block}", size.sent, size.state)
        add(f"own{block}", size.hidden, size.state)
        add(f"received{block}", size.hidden, size.sent, bias=False)
        add(f"update{block}", size.state, size.hidden, gain=0.3, bias=False)
    add("head_state", size.head, size.state)
    add("head_target", size.head, TARGET_FEATURES, gain=0.5, bias=False)
    add("head_out", len(LEVELS) + 1, size.head, gain=0.05)
    weights["head_out_bias"][:-1, 0] = 0.15 * np.log(LEVELS / (1 - LEVELS))
    return weights


class TorchOperations(Operations):
    """With dropout, and gradients."""

    def __init__(self, dropout: float) -> None:
        self.rate = dropout

    def linear(self, weight: Tensor, inputs: Tensor, base: Tensor) -> Tensor:
        return torch.addmm(base, weight, inputs)

    def relu(self, values: Tensor) -> Tensor:
        return values.relu_()

    def dropout(self, values: Tensor) -> Tensor:
        """One mask serves many cells, since drawing one for each takes longer than the layer."""
        if not self.rate:
            return values
        masks = F.dropout(values.new_ones(len(values), 61), self.rate)
        return values * masks.repeat(1, values.shape[1] // 61 + 1)[:, : values.shape[1]]

    def adjacency(self, logits: Tensor, neighbours: Tensor) -> Tensor:
        weights = logits.float().clamp(max=60).exp()
        weights = weights / (1 + weights.sum(dim=-1, keepdim=True))
        weights = weights.to(logits.dtype)
        dense = weights.new_zeros(len(logits), len(neighbours), len(neighbours))
        return dense.scatter_(2, neighbours.expand(len(logits), -1, -1), weights)


class SpeedModule(nn.Module):
    """Holds the weights of `network` under their own names."""

    levels: Tensor
    level_weights: Tensor

    def __init__(self, weights: Mapping[str, np.ndarray], dropout: float = 0) -> None:
        super().__init__()
        self.weights = nn.ParameterDict({name: nn.Parameter(torch.tensor(array)) for name, array in weights.items()})
        self.operations = TorchOperations(dropout)
        level_weights = torch.ones(len(LEVELS))
        level_weights[MEDIAN] = MEDIAN_WEIGHT
        self.register_buffer("levels", torch.tensor(LEVELS)[:, None, None], persistent=False)
        self.register_buffer("level_weights", level_weights / level_weights.sum(), persistent=False)

    def arrays(self) -> dict[str, np.ndarray]:
        """A copy of the weights, as `network` forecasts with them."""
        return {name: weight.detach().cpu().numpy().copy() for name, weight in self.weights.items()}

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """[LEVELS, H, n × S]"""
        cells = batch["cells"]
        weights = {name: weight.to(cells.dtype) for name, weight in self.weights.items()}
        local = Local(batch.get("sites"), batch.get("slots"), batch.get("weekdays"), batch.get("covariates"))
        ties = batch["ties"].to(cells.dtype)
        adjacency = network.mixing(self.operations, weights, ties, batch["neighbours"], local.sites)
        state = network.encode(self.operations, weights, cells, adjacency, local)
        return network.decode(self.operations, weights, state, batch["targets"].flatten(2))

    def loss(self, batch: Mapping[str, Tensor]) -> Tensor:
        """The pinball loss, in mph where `weight` is the scale. A missing target has a weight of 0."""
        errors = batch["change"].flatten(1) - self(batch).float()
        slopes = (self.levels - (errors < 0).float()) * batch["weight"].flatten(1)
        return 2 * (errors * slopes).mean(dim=(1, 2)) @ self.level_weights

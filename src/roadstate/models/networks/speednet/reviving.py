"""Bring back the ReLU units that a high learning rate has switched off for good."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from roadstate.models.networks.speednet.batches import Turn
from roadstate.models.networks.speednet.module import SpeedModule, TorchOperations
from roadstate.models.networks.speednet.network import blocks

DEAD_SHARE = 0.002
"""A unit that is on for fewer samples than this is dead."""
REVIVED_SHARE = 0.4
BATCHES = 40


class _Watching(TorchOperations):
    """Keeps a sample of what goes into each ReLU, in the order of the calls."""

    def __init__(self) -> None:
        super().__init__(dropout=0)
        self.inputs: list[Tensor] = []

    def relu(self, values: Tensor) -> Tensor:
        self.inputs.append(values.flatten(1)[:, ::7].clone())
        return super().relu(values)


def _layers(count: int) -> list[tuple[tuple[str, ...], str]]:
    """For each ReLU of a network with so many blocks: the weights that feed it, and those that it feeds."""
    layers: list[tuple[tuple[str, ...], str]] = [(("tie_in",), "tie_out"), (("cell_in",), "cell_out")]
    for block in range(count):
        layers.append(((f"send{block}",), ""))
        layers.append(((f"own{block}", f"received{block}"), f"update{block}"))
    return [*layers, (("head_state", "head_target"), "head_out")]


def revive(weights: dict[str, np.ndarray], turns: Sequence[Turn]) -> dict[str, np.ndarray]:
    """Centre and scale each dead unit's input, and set its output weights to 0, which keeps the forecasts."""
    module = SpeedModule(weights)
    module.operations = watching = _Watching()
    with torch.no_grad():
        for episode, steps in turns[:BATCHES]:
            module(
                {name: one.float() if one.is_floating_point() else one for name, one in episode.batch(steps).items()}
            )
    revived = module.arrays()
    layers = _layers(blocks(weights))
    for number, (feeding, fed) in enumerate(layers):
        inputs = torch.cat(watching.inputs[number :: len(layers)], dim=1).numpy()
        dead = (inputs > 0).mean(axis=1) < DEAD_SHARE
        if not fed or not dead.any():
            continue
        deviation = inputs[dead].std(axis=1, keepdims=True) + 1e-3
        bias = revived[f"{feeding[0]}_bias"]
        bias[dead] = (bias[dead] - np.quantile(inputs[dead], 1 - REVIVED_SHARE, axis=1, keepdims=True)) / deviation
        for name in feeding:
            revived[name][dead] /= deviation
        revived[fed][:, dead] = 0
    return revived

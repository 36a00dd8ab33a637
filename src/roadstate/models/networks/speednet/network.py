"""The network, written once for NumPy, which forecasts, and torch, which trains.

A forecast thus never imports torch, which alone takes longer than `predict --latest` may.
Features come first in every array: [W, n, S] is W features of n steps and S sites.

    h = MLP(cell features) + embeddings             each site by itself
    h = h + MLP(h, A h), once for each block        A mixes a site's neighbours, with several heads
    change = head(h, target features)               quantiles of the change from the last reading, at any horizon
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

Values = Any
"""An array of NumPy or of torch."""
Weights = Mapping[str, Values]

LEVELS = np.array([0.01, 0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.96, 0.99], np.float32)
MEDIAN = 6
HEADS = 4


class Operations:
    """What the two libraries spell differently, here in NumPy."""

    def linear(self, weight: Values, inputs: Values, base: Values) -> Values:
        """base + weight [O, I] @ inputs [I, N]"""
        outputs = weight @ inputs
        outputs += base
        return outputs

    def relu(self, values: Values) -> Values:
        """A row of zeros takes NumPy's vector path, which a plain 0 does not."""
        return np.maximum(values, np.zeros(values.shape[-1], values.dtype), out=values)

    def dropout(self, values: Values) -> Values:
        return values

    def adjacency(self, logits: Values, neighbours: Values) -> Values:
        """[A, S, K] -> [A, S, S]: a softmax over each site's neighbours and one empty place, whose logit is 0."""
        weights = np.exp(np.minimum(logits, 60))
        weights /= 1 + weights.sum(axis=-1, keepdims=True)
        dense = np.zeros((len(logits), len(neighbours), len(neighbours)), np.float32)
        dense[:, np.arange(len(neighbours))[:, None], neighbours] = weights
        return dense


@dataclass(frozen=True)
class Local:
    """What only a fitted model reads. Each is None where it has no weights for it."""

    sites: Values = None
    """[S]: the sites' numbers in the model."""
    slots: Values = None
    """[n]: the quarter of an hour of the day."""
    weekdays: Values = None
    """[n]"""
    covariates: Values = None
    """[C, n, S]"""

    def during(self, steps: slice) -> "Local":
        """For some of the steps."""
        if self.sites is None:
            return self
        covariates = None if self.covariates is None else self.covariates[:, steps]
        return Local(self.sites, self.slots[steps], self.weekdays[steps], covariates)


def _layer(ops: Operations, weights: Weights, name: str, inputs: Values, base: Values = None) -> Values:
    base = weights[f"{name}_bias"] if base is None else base
    return ops.linear(weights[name], inputs, base)


def blocks(weights: Weights) -> int:
    """How many times the sites are mixed."""
    return len(weights["tie_out"]) // HEADS


def mixing(ops: Operations, weights: Weights, ties: Values, neighbours: Values, sites: Values = None) -> Values:
    """[blocks × HEADS, S, S]: how much each site takes from each other, from `Survey.ties` and `Survey.neighbours`."""
    hidden = ops.relu(_layer(ops, weights, "tie_in", ties.reshape(len(ties), -1)))
    logits = _layer(ops, weights, "tie_out", hidden).reshape(-1, *neighbours.shape)
    if "local_edges" in weights:
        logits = logits + weights["local_edges"][:, sites, : neighbours.shape[1]]
    return ops.adjacency(logits + 100 * (ties[-1] - 1), neighbours)


def encode(ops: Operations, weights: Weights, cells: Values, adjacency: Values, local: Local) -> Values:
    """[CELL_FEATURES, n, S] -> [W, n × S]"""
    _, steps, sites = cells.shape
    hidden = _layer(ops, weights, "cell_in", cells.reshape(len(cells), -1))
    if "local_covariates" in weights:
        hidden = ops.linear(weights["local_covariates"], local.covariates.reshape(-1, steps * sites), hidden)
    if "local_sites" in weights:
        clock = weights["local_slots"][:, local.slots] + weights["local_weekdays"][:, local.weekdays]
        hidden = hidden.reshape(-1, steps, sites) + weights["local_sites"][:, None, local.sites] + clock[:, :, None]
        hidden = hidden.reshape(len(hidden), -1)
    state = _layer(ops, weights, "cell_out", ops.relu(hidden))
    for block in range(blocks(weights)):
        sent = ops.relu(_layer(ops, weights, f"send{block}", state))
        heads = adjacency[block * HEADS : (block + 1) * HEADS]
        received = (sent.reshape(HEADS, -1, sites) @ heads.swapaxes(1, 2)).reshape(len(sent), -1)
        hidden = _layer(ops, weights, f"own{block}", state)
        hidden = ops.relu(_layer(ops, weights, f"received{block}", received, hidden))
        state = _layer(ops, weights, f"update{block}", ops.dropout(hidden), state)
    return state


def decode(ops: Operations, weights: Weights, state: Values, targets: Values) -> Values:
    """[W, N] and [TARGET_FEATURES, H, N] -> [LEVELS, H, N]: the change from the last reading, in `Window.scale`.

    The head's last output says how much of the way to the usual speed to go, so a far horizon is easy to learn.
    """
    shared = _layer(ops, weights, "head_state", state)
    hidden = (weights["head_target"] @ targets.reshape(len(targets), -1)).reshape(len(shared), *targets.shape[1:])
    hidden = ops.relu(hidden + shared[:, None])
    outputs = _layer(ops, weights, "head_out", hidden.reshape(len(hidden), -1))
    outputs = outputs.reshape(-1, *targets.shape[1:])
    return outputs[:-1] + outputs[-1] * targets[0]


def multiply_adds(weights: Weights, sites: int, horizons: int) -> int:
    """For one site at one step, in a group of so many sites."""
    once = ("cell", "send", "own", "received", "update", "head_state", "local_covariates")
    layers = sum(weight.size for name, weight in weights.items() if name.startswith(once) and "bias" not in name)
    head = weights["head_target"].size + weights["head_out"].size
    return layers + blocks(weights) * len(weights["send0"]) * sites + horizons * head

"""What lies beyond a sample's window: older readings and other sites. T steps, S sites, C columns.

One pass runs forward through time, so that nothing after t can reach the context of t.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from roadstate.features.weather.windows import StepTable

MEMORY_H = (1.5, 6.0, 24.0)
LONGEST_H = 48.0
NEIGHBOURS = 6


def _signals(table: StepTable, steps: int | slice) -> tuple[np.ndarray, np.ndarray]:
    """The common columns with 0 where they are missing, and 1 where they are not."""
    values = table.values[steps][..., table.common].astype(np.float32) - table.blank[table.common]
    known = values == values
    return np.where(known, values, np.float32(0)), known.astype(np.float32)


def find_neighbours(table: StepTable, stop: int) -> np.ndarray:
    """[S, at most NEIGHBOURS]: the sites whose weather departs from the network's most as each site's does.

    It looks at the steps before `stop`, and needs no coordinates. -1 fills a row that has too few.
    """
    sites = table.values.shape[1]
    values, known = _signals(table, slice(0, stop, max(min(stop * sites // 100_000, stop // 100), 1)))
    for axis in (1, 0):
        values -= known * values.sum(axis, keepdims=True) / np.maximum(known.sum(axis, keepdims=True), 1)
    traces = values.transpose(1, 0, 2).reshape(sites, -1)
    traces /= np.maximum(np.linalg.norm(traces, axis=1, keepdims=True), 1e-6)
    found = []
    for start in range(0, sites, 1024):
        likeness = traces[start : start + 1024] @ traces.T
        np.fill_diagonal(likeness[:, start:], 0)
        best = np.argsort(-likeness, axis=1, kind="stable")[:, :NEIGHBOURS]
        found.append(np.where(np.take_along_axis(likeness, best, axis=1) > 0, best, -1))
    return np.concatenate(found)


def neighbour_weights(neighbours: np.ndarray, numbers: np.ndarray) -> sparse.csr_array:
    """[S, S] for data whose sites have these numbers in the model. A new site has no neighbours."""
    place = np.full(len(neighbours) + 1, -1)
    place[numbers] = np.arange(len(numbers))
    place[0] = -1
    columns = place[neighbours[numbers - 1] + 1]
    rows, ranks = np.nonzero((columns >= 0) & (numbers > 0)[:, None])
    weights = (1 / (1 + 0.5 * ranks)).astype(np.float32)
    return sparse.csr_array((weights, (rows, columns[rows, ranks])), shape=(len(numbers),) * 2)


@dataclass(frozen=True)
class Context:
    """Each column's fading means, its mean next door and over the network, and the time since events."""

    local: np.ndarray
    """[T, S, F] float16."""
    network: np.ndarray
    """[T, C]."""

    @classmethod
    def of(cls, table: StepTable, events: list[np.ndarray], weights: sparse.csr_array, step_s: int) -> Self:
        """`events` are [T, S] bool each. Whatever has never been seen is 0."""
        (steps, sites), columns, hours = table.values.shape[:2], len(table.common), step_s / 3600
        keep = np.exp(-hours / np.array(MEMORY_H, np.float32))[:, None, None]
        total, count = np.zeros((2, len(MEMORY_H), sites, columns), np.float32)
        happened = np.stack(events, axis=-1)
        since = np.full((sites, len(events)), LONGEST_H, np.float32)
        local = np.empty((steps, sites, (len(MEMORY_H) + 1) * columns + len(events)), np.float16)
        network = np.empty((steps, columns), np.float32)
        for step in range(steps):
            values, known = _signals(table, step)
            total, count = keep * total + values, keep * count + known
            network[step] = total[0].sum(axis=0) / (count[0].sum(axis=0) + 0.01)
            nearby = (weights @ values + 0.1 * network[step]) / (weights @ known + 0.1)
            since = np.where(happened[step], 0, np.minimum(since + hours, LONGEST_H))
            recency = np.log((1 + LONGEST_H) / (1 + since)) / 2
            local[step] = np.concatenate([*(total / (count + 0.01)), nearby, recency], axis=1)
        return cls(local, network)

    def rows(self, steps: np.ndarray, sites: np.ndarray) -> np.ndarray:
        """[B, F + C]."""
        return np.concatenate([self.local[steps, sites], self.network[steps]], axis=1)

"""Which sites speak for a site. They are found from the weather, which needs no coordinates. T steps, S sites."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.weather.fields import Column

if TYPE_CHECKING:
    from scipy import sparse

NEAREST, AROUND, UPWIND = 6, 16, 6
"""The count of sites in each ring."""
SITES_AT_ONCE = 1024


@dataclass(frozen=True)
class Ring:
    """Some other sites for each site of a table, the closer with the more weight."""

    weights: "sparse.csr_array"
    """[S, S]"""

    @classmethod
    def of(cls, members: np.ndarray, numbers: np.ndarray) -> Self:
        """From the model's ring [sites, k], for a table whose sites have these `numbers` in it. A new site has none."""
        from scipy import sparse

        place = np.full(len(members) + 1, -1)
        place[numbers] = np.arange(len(numbers))
        place[0] = -1
        columns = place[members[numbers - 1] + 1]
        rows, ranks = np.nonzero((columns >= 0) & (numbers > 0)[:, None])
        falloff = 0.5 if members.shape[1] <= NEAREST else 0.1
        weights = (1 / (1 + falloff * ranks)).astype(np.float32)
        shape = (len(numbers), len(numbers))
        return cls(sparse.csr_array((weights, (rows, columns[rows, ranks])), shape=shape))

    def _sums(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        known = ~np.isnan(values)
        total = self.weights @ np.where(known, values, np.float32(0)).T
        weight = self.weights @ known.T.astype(np.float32)
        return total.T, weight.T

    def mean(self, values: np.ndarray, otherwise: np.ndarray | float = 0.0) -> np.ndarray:
        """[T, S]: over each site's ring, drawn a little towards `otherwise`, which stands where none has a value."""
        total, weight = self._sums(values)
        return (total + 0.1 * otherwise) / (weight + 0.1)

    def count(self, marks: np.ndarray) -> np.ndarray:
        """[T, S]: how many of each site's ring are marked."""
        return ((self.weights > 0).astype(np.int16) @ marks.T.astype(np.int16)).T

    def mean_or_own(self, values: np.ndarray) -> np.ndarray:
        """[T, S]: over each site's ring, or the site's own value where none of the ring has one."""
        total, weight = self._sums(values)
        return np.where(weight > 0, total / np.maximum(weight, 1e-6), values)


def _traces(signals: np.ndarray) -> np.ndarray:
    """[T, S, C] with NaN -> [S, T, C]: each site's departure from the network and from its own mean, of length 1."""
    known = ~np.isnan(signals)
    values = np.where(known, signals, 0).astype(np.float32)
    for axis in (1, 0):
        count = np.maximum(known.sum(axis, keepdims=True, dtype=np.float32), 1)
        values -= known * values.sum(axis, keepdims=True) / count
    length = np.sqrt((values**2).sum(axis=(0, 2), keepdims=True))
    return np.ascontiguousarray((values / np.maximum(length, 1e-6)).transpose(1, 0, 2))


def _best(scores: Callable[[slice], np.ndarray], sites: int, count: int) -> np.ndarray:
    """[S, at most count]: the other sites with the highest positive scores. -1 fills a row that has too few."""
    found = []
    for start in range(0, sites, SITES_AT_ONCE):
        score = scores(slice(start, start + SITES_AT_ONCE))
        np.fill_diagonal(score[:, start:], 0)
        best = np.argsort(-score, axis=1, kind="stable")[:, :count]
        found.append(np.where(np.take_along_axis(score, best, axis=1) > 0, best, -1))
    return np.concatenate(found)


def find_alike(signals: np.ndarray, count: int) -> np.ndarray:
    """[S, count]: the sites whose signals [T, S, C] depart from the network's most as each site's do."""
    traces = _traces(signals).reshape(signals.shape[1], -1)
    return _best(lambda rows: traces[rows] @ traces.T, len(traces), count)


def find_nearest(columns: Sequence[Column], data: TimeTable) -> np.ndarray:
    """[S, NEAREST]: by all the common columns, at steps that are spread over the data."""
    stride = max(min(data.grid.size // 100_000, data.grid.steps // 100), 1)
    some_steps = data.during(slice(None, None, stride))
    signals = [column.read(some_steps) for column in columns if column.common]
    return find_alike(np.stack(signals or [np.zeros(some_steps.grid.shape)], axis=-1), NEAREST)


def find_upwind(signals: Sequence[np.ndarray], lead: int) -> np.ndarray:
    """[S, UPWIND]: the sites that had each site's weather `lead` steps before it. Each signal is [T, S]."""
    traces = np.concatenate([_traces(signal[..., None]) for signal in signals], axis=2)
    later = traces[:, lead:].reshape(len(traces), -1)
    earlier = traces[:, :-lead].reshape(len(traces), -1)

    def scores(rows: slice) -> np.ndarray:
        follows = later[rows] @ earlier.T
        leads = earlier[rows] @ later.T
        return follows + (follows - leads)

    return _best(scores, len(traces), UPWIND)

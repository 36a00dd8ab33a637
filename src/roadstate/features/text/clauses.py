"""A sample in words: one clause for each of a few statistics, out of a closed set.

The clauses come from the sample's values and its time of day alone, so they cannot give its label away.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roadstate.records import Array

_LEVELS = ("extremely low", "very low", "low", "a little low", "ordinary", "a little high", "high", "very high",
           "extremely high")  # fmt: skip
_TRENDS = (
    "falls steeply",
    "falls",
    "falls slightly",
    "holds steady",
    "rises slightly",
    "rises",
    "rises steeply",
)
_SWINGS = ("almost flat", "calm", "somewhat changeable", "changeable", "very changeable")
GRADED = (
    ("The average level is {}.", _LEVELS),
    ("The latest reading is {}.", _LEVELS),
    ("Compared with others, the series {} from its first half to its second.", _TRENDS),
    ("The series is {}.", _SWINGS),
)
TIMED = ("It peaks {}.", "It is lowest {}.", "It stands out most above the usual pattern {}.", "It ends {}.")
PLACES = 24


def _places(by_clock: bool) -> list[str]:
    return [f"at about {place}:00" if by_clock else f"in part {place + 1} of {PLACES}" for place in range(PLACES)]


def _statistics(series: np.ndarray) -> np.ndarray:
    """[B, L] -> [len(GRADED), B]"""
    steps = np.ascontiguousarray(series.T)
    half = max(len(steps) // 2, 1)
    trend = steps[-half:].mean(axis=0, dtype=np.float64) - steps[:half].mean(axis=0, dtype=np.float64)
    mean, spread = steps.mean(axis=0, dtype=np.float64), steps.std(axis=0, dtype=np.float64)
    # Rounded, so that the order of a sum, which varies with the batch, cannot move a sample across an edge.
    return np.stack([mean, steps[-1], trend, spread]).astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class Clauses:
    """Bins for the statistics, fitted on training samples. Many channels are described by their mean."""

    edges: tuple[Array, ...]
    pattern: Array
    """[L]: the mean training sample."""
    steps_per_place: float
    by_clock: bool
    """Places are hours of the day. Otherwise they are parts of the series."""

    @classmethod
    def fit(cls, values: np.ndarray, steps_per_day: float | None) -> Self:
        """From training samples [N, C, L]. Each bin holds an equal share of them."""
        series = values.mean(axis=1)
        shares = (np.linspace(0, 1, len(words) + 1)[1:-1] for _, words in GRADED)
        return cls(
            edges=tuple(np.quantile(row, share) for row, share in zip(_statistics(series), shares, strict=True)),
            pattern=series.mean(axis=0),
            steps_per_place=(steps_per_day or series.shape[1]) / PLACES,
            by_clock=steps_per_day is not None,
        )

    def slots(self) -> list[list[str]]:
        """The clauses that each position of a description can hold."""
        options = [*GRADED, *((template, _places(self.by_clock)) for template in TIMED)]
        return [[template.format(word) for word in words] for template, words in options]

    def choose(self, values: np.ndarray, start: np.ndarray) -> np.ndarray:
        """[B, slots]: each sample's clause within each slot. `start` [B] is its first step's place in the day."""
        series = values.mean(axis=1)
        grades = [np.searchsorted(edges, row) for edges, row in zip(self.edges, _statistics(series), strict=True)]
        last = np.full(len(series), series.shape[1] - 1)
        steps = np.stack([series.argmax(axis=1), series.argmin(axis=1), (series - self.pattern).argmax(axis=1), last])
        places = np.floor((steps + start) / self.steps_per_place + 1e-3).astype(np.int64) % PLACES
        return np.stack([*grades, *places], axis=1)

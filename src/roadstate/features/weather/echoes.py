"""Fields that repeat the label under another name, such as the thickness of ice. N readings."""

from collections.abc import Iterable

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.weather.physics import find_roles

AGREEMENT = 0.8
"""A field that alone tells a class with this kappa repeats the label. Real weather stays far below it."""
BINS = 32
FEWEST = 10
"""Readings of a class, and of the rest, that it takes to judge."""
MOST_READINGS = 200_000
CAUSES = ("road", "air", "dew", "precipitation")
"""The roles of weather. They may well decide the state, and a site without a surface sensor has them too."""


def _bins(values: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """[N], -1 where missing. A rare class gets as many edges as the rest, or it would vanish in one bin."""
    known = np.isfinite(values)
    parts = [values[known & side] for side in (inside, ~inside)]
    edges = [np.quantile(part, np.linspace(0, 1, BINS + 1), method="nearest") for part in parts if len(part)]
    if not edges:
        return np.full(len(values), -1)
    return np.where(known, np.searchsorted(np.unique(np.concatenate(edges)), values), -1)


def _kappa(bins: np.ndarray, inside: np.ndarray) -> float:
    """Cohen's, of a look-up from bin to class that is learned on half of the readings and tried on the others."""
    if min(inside.sum(), (~inside).sum()) < FEWEST:
        return 0.0
    learned = np.random.default_rng(0).random(len(bins)) < 0.5
    votes = np.bincount(bins[learned] + 1, np.where(inside[learned], 1, -1), minlength=bins.max() + 2)
    guess = votes[bins[~learned] + 1] > 0
    truth = inside[~learned]
    chance = guess.mean() * truth.mean() + (1 - guess.mean()) * (1 - truth.mean())
    return float(((guess == truth).mean() - chance) / max(1 - chance, 1e-9))


def _agreement(data: TimeTable, name: str, cells: np.ndarray, inside: np.ndarray) -> float:
    """Over all readings, since a gap may itself give the state away, and over those that have the field."""
    if name in data.categories:
        bins = data.categories[name].codes.ravel()[cells].astype(np.int64)
    else:
        bins = _bins(data.numbers[name].ravel()[cells], inside)
    known = bins >= 0
    return max(_kappa(bins, inside), _kappa(bins[known], inside[known]))


def find_echoes(data: TimeTable, names: Iterable[str], codes: np.ndarray, cells: np.ndarray) -> tuple[str, ...]:
    """The fields among `names` that tell a slippery road, or one slippery class, by themselves in these cells."""
    cells = cells[codes.ravel()[cells] >= 0]
    if len(cells) > MOST_READINGS:
        cells = np.random.default_rng(0).choice(cells, MOST_READINGS, replace=False)
    labels = codes.ravel()[cells]
    sides = [labels > 0, *(labels == code for code in np.unique(labels[labels > 0]))]
    roles = find_roles(name for name in names if name in data.numbers)
    suspects = sorted(set(names) - {roles.get(role) for role in CAUSES})
    return tuple(name for name in suspects if any(_agreement(data, name, cells, side) >= AGREEMENT for side in sides))

"""Confusion matrices for parts of the scored samples. `tasks.scores` turns any of them into measures.

K classes, S sites. `column` is a key of `Scored.horizons`. For classes, see `tasks.scores.per_class`.
"""

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.evaluation.scoring import Scored

CHANGES = ("stays clear", "onset", "stays affected", "clears")
"""From t to t + h. Affected is any class but the first: congested, or slippery."""


def _table(scored: Scored) -> TimeTable:
    if not isinstance(scored.data, TimeTable):
        raise TypeError("Series have no hours, sites or onsets.")
    return scored.data


def cells(scored: Scored, column: int) -> np.ndarray:
    """[N]: each sample's place in the flattened confusion matrix; negative where it has no label."""
    labels = scored.samples.labels[:, column].astype(np.int64)
    return labels * len(scored.model.task.classes) + scored.predicted[:, column]


def by_group(scored: Scored, column: int, groups: np.ndarray, count: int) -> np.ndarray:
    """[count, K, K] for the group [N] of each sample. Group -1 is left out."""
    classes, places = len(scored.model.task.classes), cells(scored, column)
    kept = (places >= 0) & (groups >= 0)
    flat = np.bincount(groups[kept] * classes**2 + places[kept], minlength=count * classes**2)
    return flat.reshape(count, classes, classes)


def by_hour(scored: Scored, column: int) -> np.ndarray:
    """[24, K, K], by the local hour of t."""
    data = _table(scored)
    hours = data.times.astype("datetime64[h]").astype(np.int64) % 24
    return by_group(scored, column, hours[scored.samples.index // len(data.sites)], 24)


def by_site(scored: Scored, column: int) -> np.ndarray:
    """[S, K, K], in the order of the data's sites."""
    sites = len(_table(scored).sites)
    return by_group(scored, column, scored.samples.index % sites, sites)


def by_change(scored: Scored, column: int) -> np.ndarray:
    """[4, K, K], by CHANGES. Samples with no class at t are left out."""
    _table(scored)
    assert scored.current is not None
    now, then = scored.current > 0, scored.samples.labels[:, column] > 0
    groups = np.where(now, np.where(then, 2, 3), then)
    return by_group(scored, column, np.where(scored.current < 0, -1, groups), len(CHANGES))


def blocks(data: object, index: np.ndarray) -> np.ndarray:
    """[N]: the unit that a bootstrap draws, counted from 0. It is the day of t, or for series the case."""
    if not isinstance(data, TimeTable):
        return np.arange(len(index))
    days = data.times.astype("datetime64[D]").astype(np.int64)[index // len(data.sites)]
    days -= days.min()
    return (np.cumsum(np.bincount(days) > 0) - 1)[days]

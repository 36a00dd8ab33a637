"""Confusion matrices for parts of the scored samples. `tasks.scores` turns any of them into measures.

N samples, K classes. `column` is a key of `Scored.horizons`. For classes, see `tasks.scores.per_class`.
"""

import numpy as np

from roadstate.evaluation.scoring import Scored
from roadstate.tasks.samples import Groups

CHANGES = ("stays clear", "onset", "stays affected", "clears")
"""From t to t + h. Affected is any class but the first: congested, or slippery."""


def confusion_places(scored: Scored, column: int) -> np.ndarray:
    """[N]: each sample's place in the flattened confusion matrix; negative where it has no label."""
    labels = scored.samples.labels[:, column].astype(np.int64)
    return labels * len(scored.model.task.classes) + scored.predicted[:, column]


def by_group(scored: Scored, column: int, groups: Groups) -> np.ndarray:
    """[groups, K, K]"""
    classes = len(scored.model.task.classes)
    places = confusion_places(scored, column)
    kept = (places >= 0) & (groups.numbers >= 0)
    flat = np.bincount(groups.numbers[kept] * classes**2 + places[kept], minlength=groups.count * classes**2)
    return flat.reshape(groups.count, classes, classes)


def _changes(current: np.ndarray, labels: np.ndarray) -> Groups:
    """Samples with no class at t are left out."""
    affected = labels > 0
    numbers = np.where(current > 0, np.where(affected, 2, 3), affected)
    return Groups(np.where(current < 0, -1, numbers), len(CHANGES), "changes")


def sliced(scored: Scored, column: int) -> dict[str, np.ndarray]:
    """[groups, K, K] for each of the task's slices, and by `change` where samples have a present state."""
    groupings = scored.model.task.slices(scored.data, scored.samples.index)
    if scored.current is not None:
        groupings["change"] = _changes(scored.current, scored.samples.labels[:, column])
    return {name: by_group(scored, column, groups) for name, groups in groupings.items()}

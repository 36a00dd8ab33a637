"""What the training readings were like, as far as new data is held against it. S is the model's sites."""

from dataclasses import dataclass, field

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.records import Array


@dataclass(frozen=True, kw_only=True)
class Habits:
    """A model of format 1 knows only its days and whether its times were UTC."""

    days: tuple[int, int]
    """The first and the last, counted from 1970."""
    utc_offsets_s: tuple[int, ...] = ()
    """Empty for times that had none."""
    steady: Array | None = None
    """[S] bool: the site often sent one value for hours."""
    fields: dict[str, Array] = field(default_factory=dict)
    """[S] bool for each field: the site reported it most of the time."""


def is_read(data: TimeTable, name: str) -> np.ndarray:
    """[T, S] bool: the field has a value."""
    if name in data.numbers:
        return ~np.isnan(data.numbers[name])
    return data.categories[name].codes >= 0 if name in data.categories else np.zeros(data.grid.shape, bool)


def usual_fields(data: TimeTable, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    """`Habits.fields`"""
    return {name: 2 * is_read(data, name).sum(axis=0) > data.present.sum(axis=0) for name in names}


def at_sites(values: np.ndarray, numbers: np.ndarray, new: float | bool) -> np.ndarray:
    """One of `values` [S] for each site with these numbers in the model, and `new` for a site that has none."""
    return np.append(new, values)[numbers]

"""Samples of a time table: horizons, spans and the protocol's rule that no label lies past its own span."""

import math

import numpy as np

from roadstate.data.grid import Grid
from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.tasks.base import Task
from roadstate.tasks.samples import Labels, Samples, Split


def horizon_steps(horizons_min: tuple[int, ...], step_s: int) -> tuple[int, ...]:
    """Horizons as whole steps of the grid."""
    if not horizons_min or any(minutes < 0 or minutes * 60 % step_s for minutes in horizons_min):
        raise RoadstateError(
            f"The horizons {list(horizons_min)} min are not whole steps of {step_s / 60:g} min. "
            "Set others with --set horizons_min=[...]."
        )
    return tuple(minutes * 60 // step_s for minutes in horizons_min)


def span_samples(codes: np.ndarray, steps: tuple[int, ...], start: int, stop: int) -> Samples:
    """Every site and t in [start, stop) that has a label at t, and one at some t + h before `stop`."""
    span = codes[start:stop]
    labels = np.full((*span.shape, len(steps)), -1, np.int8)
    for column, step in enumerate(steps):
        labels[: max(len(span) - step, 0), :, column] = span[step:]
    index = np.flatnonzero((span >= 0) & (labels >= 0).any(axis=-1))
    return Samples(Grid(*codes.shape).later(index, start), labels.reshape(-1, len(steps))[index])


def split_spans(labels: Labels, steps: tuple[int, ...], cuts: tuple[int, int], lead: int) -> Split:
    """Cut at two steps. The test is scored from `lead` steps after its cut."""
    bounds = {"training": (0, cuts[0]), "validation": cuts, "test": (cuts[1] + lead, len(labels.codes))}
    parts = {name: span_samples(labels.codes, steps, *span) for name, span in bounds.items()}
    for name, part in parts.items():
        if not (part.labels >= 0).any(axis=0).all():
            raise RoadstateError(
                f"The {name} span has no pair of readings {max(steps)} steps apart. Fit on a longer record."
            )
    train, validation, test = parts.values()
    return Split(train=train, validation=validation, test=test, counts=train.counts(len(labels.classes)))


def recent_counts(marks: np.ndarray, steps: int) -> np.ndarray:
    """[T, S]: how many of each step and the `steps - 1` before it are marked."""
    total = marks.cumsum(axis=0, dtype=np.int32)
    total[steps:] -= total[: max(len(total) - steps, 0)].copy()
    return total


def fixed_cuts(data: TimeTable) -> tuple[int, int] | None:
    """The steps at which validation and test begin, where the data fixes them."""
    if data.cuts is None:
        return None
    validation, test = (int((data.times < np.datetime64(cut)).sum()) for cut in data.cuts)
    return validation, test


def site_numbers(task: Task, data: TimeTable) -> np.ndarray:
    """[S]: each site's number in the model, 0 for one that it has not seen."""
    known = {site: number for number, site in enumerate(task.sites, start=1)}
    return np.array([known.get(site.id, 0) for site in data.sites], np.int64)


def whole_steps(horizons_min: tuple[int, ...], step_s: int) -> tuple[int, ...]:
    """A task's own horizons, each put off to the next whole minute that is on the grid."""
    unit = math.lcm(step_s, 60) // 60
    return tuple(sorted({math.ceil(minutes / unit) * unit for minutes in horizons_min}))

"""The series task: a class for each whole time series."""

import re
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from roadstate.data.types import SeriesSet, lengths
from roadstate.errors import RoadstateError
from roadstate.features.blocks import Arrays, Inputs, InputSettings
from roadstate.features.intervals import interval_features
from roadstate.records import Array
from roadstate.tasks.base import Labels, Samples, Split, Task, TaskSettings
from roadstate.tasks.sampling import stratified_folds

HELD_OUT = 5
"""One case in so many validates, and as many test where the data has no split of its own."""


def _natural(name: str) -> list[tuple[int, str]]:
    """Sorts 2 before 10."""
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", name)]


def _encode(data: SeriesSet, classes: tuple[str, ...]) -> np.ndarray:
    known = {name: code for code, name in enumerate(classes)} | {"": -1}
    labels = data.labels or ("",) * len(data.values)
    if strangers := set(labels) - set(known):
        raise RoadstateError(
            f"{data.about.name} has the class {min(strangers)!r}, but the training cases have only "
            f"{', '.join(classes)}. Spell it as one of those, or fit on data that has it."
        )
    return np.array([known[label] for label in labels], np.int16)


def fill_gaps(values: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """[N, C, L]: straight lines across gaps, the nearest value at the ends, `empty` [C] for a whole channel."""
    filled, steps = values.copy(), np.arange(values.shape[-1])
    for case, channel in np.argwhere(np.isnan(values).any(axis=-1)):
        row = values[case, channel]
        known = ~np.isnan(row)
        filled[case, channel] = np.interp(steps, steps[known], row[known]) if known.any() else empty[channel]
    return filled


def split_cases(labels: Labels, tested: np.ndarray) -> Split:
    """Test on the labelled cases that `tested` marks, and validate on a share of each class of the rest."""
    cases, labelled = Samples(np.arange(len(tested)), labels.codes[:, None]), labels.codes >= 0
    rest = cases[labelled & ~tested]
    held = stratified_folds(rest.labels[:, 0], HELD_OUT) == 0
    counts = rest[~held].counts(len(labels.classes))
    return Split(train=rest[~held], validation=rest[held], test=cases[labelled & tested], counts=counts)


@dataclass(frozen=True)
class _Scale:
    """A mean and a spread along one axis."""

    mean: Array
    spread: Array

    @classmethod
    def fit(cls, values: np.ndarray, axis: int | tuple[int, ...]) -> Self:
        mean = values.mean(axis=axis, keepdims=True, dtype=np.float64)
        spread = values.std(axis=axis, keepdims=True, dtype=np.float64)
        spread = np.where(spread > 1e-6 * np.abs(mean), spread, 1)
        return cls(mean.astype(np.float32), spread.astype(np.float32))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.spread


def _context(values: np.ndarray, counts: np.ndarray, scale: _Scale) -> np.ndarray:
    """Interval features. Channels that are never negative are taken by their root, as suits counts."""
    roots = np.sqrt(np.maximum(values, 0) / scale.spread)
    return interval_features(np.where(counts[:, None], roots, scale(values)))


@dataclass(frozen=True, kw_only=True)
class SeriesTask(Task):
    """Scalers, and the shape of the training cases."""

    name: ClassVar[str] = "series"
    length: int
    accepted: tuple[int, int]
    """The lengths that new data may have. A longer case is cut, and a shorter one ends in a gap."""
    scale: _Scale
    counts: Array
    """[C] bool: the channel is never negative."""
    context_scale: _Scale

    @classmethod
    def label(cls, data: SeriesSet) -> Labels:
        labels = np.array(data.labels or [""] * len(data.values), object)
        known = labels if data.test is None else labels[~data.test]
        classes = tuple(sorted(set(known) - {""}, key=_natural))
        if len(classes) < 2:
            found = f"only the class {classes[0]!r}" if classes else "no labels"
            raise RoadstateError(f"{data.about.name} has {found} to learn from. Give cases of two classes or more.")
        return Labels(classes=classes, codes=_encode(data, classes))

    @classmethod
    def split(cls, data: SeriesSet, labels: Labels, settings: TaskSettings) -> Split:
        tested, labelled = data.test, labels.codes >= 0
        if tested is None:
            tested = np.zeros(len(labelled), bool)
            tested[labelled] = stratified_folds(labels.codes[labelled], HELD_OUT) == 0
        split = split_cases(labels, tested)
        if not len(split.test):
            raise RoadstateError(
                f"{data.about.name} has no labelled cases to test on, among {labelled.sum()} in "
                f"{len(labels.classes)} classes. Give at least {HELD_OUT} a class, and check the label column."
            )
        return split

    @classmethod
    def fit(cls, data: SeriesSet, labels: Labels, split: Split, settings: TaskSettings) -> Self:
        # The final weights are learned from the validation cases too, so the scalers are as well.
        values = data.values[(split.train + split.validation).index]
        each = lengths(values)
        shortest, length = int(each.min()), int(each.max())
        unequal = (each < length).mean() > 0.1
        values = values[..., :length]
        empty = np.nansum(values, axis=(0, 2)) / np.maximum(np.isfinite(values).sum(axis=(0, 2)), 1)
        values = fill_gaps(values, empty)
        scale, counts = _Scale.fit(values, (0, 2)), values.min(axis=(0, 2)) >= 0
        return cls(
            classes=labels.classes,
            horizons_min=(),
            steps_per_day=data.steps_per_day or length,
            length=length,
            accepted=(1, 2 * length) if unequal else (shortest, length),
            scale=scale,
            counts=counts,
            context_scale=_Scale.fit(_context(values, counts, scale), 0),
        )

    def codes(self, data: SeriesSet) -> np.ndarray:
        return _encode(data, self.classes)

    def inputs(self, data: SeriesSet, settings: InputSettings) -> Inputs:
        count, channels, length = data.values.shape
        if channels != len(self.counts) or not self.accepted[0] <= length <= self.accepted[1]:
            raise RoadstateError(
                f"The model takes series of {len(self.counts)} channel(s) × {self.length} steps, but "
                f"{data.about.name} has {channels} × {length}. Give data of that shape, or fit a model on this."
            )
        raw = np.full((count, channels, self.length), np.nan, np.float32)
        raw[..., :length] = data.values[..., : self.length]
        raw = fill_gaps(raw, self.scale.mean.ravel())
        values, context = self.scale(raw), np.empty((count, 0), np.float32)
        if settings.context:
            context = np.clip(self.context_scale(_context(raw, self.counts, self.scale)), -5, 5)

        def gather(index: np.ndarray) -> Arrays:
            return {
                "values": values[index],
                "context": context[index],
                "start": np.zeros(len(index), np.float32),
            }

        return gather

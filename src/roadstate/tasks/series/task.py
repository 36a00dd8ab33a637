"""The series task: a class for each whole time series."""

import hashlib
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from roadstate.data.types import About, Category, SeriesSet, lengths
from roadstate.errors import RoadstateError
from roadstate.features.blocks import Arrays, Inputs, InputSettings
from roadstate.features.intervals import interval_features
from roadstate.records import Array
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.cases import CaseTask
from roadstate.tasks.checks.rounding import Sketches
from roadstate.tasks.samples import Labels, Seen, Split


def fill_gaps(values: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """[N, C, L]: straight lines across gaps, the nearest value at the ends, `empty` [C] for a whole channel."""
    filled, steps = values.copy(), np.arange(values.shape[-1])
    for case, channel in np.argwhere(np.isnan(values).any(axis=-1)):
        row = values[case, channel]
        known = ~np.isnan(row)
        filled[case, channel] = np.interp(steps, steps[known], row[known]) if known.any() else empty[channel]
    return filled


def _fingerprints(values: np.ndarray) -> np.ndarray:
    """The same for a case whatever it is padded to."""
    cases = (np.nan_to_num(case[:, :end], nan=np.inf) for case, end in zip(values, lengths(values), strict=True))
    digests = (hashlib.blake2b(case.tobytes(), digest_size=8).digest() for case in cases)
    return np.frombuffer(b"".join(digests), "<u8")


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
class SeriesTask(CaseTask):
    """Scalers, and the shape of the training cases."""

    name: ClassVar[str] = "series"
    reads: ClassVar[str] = "series"
    data_type: ClassVar[type] = SeriesSet
    default_model: ClassVar[str] = "mtp"
    views: ClassVar[str] = "roadstate.reporting.views.series:SeriesViews"
    requests: ClassVar[str] = "roadstate.operations.requests.series:SeriesRequests"

    length: int
    accepted: tuple[int, int]
    """The lengths that new data may have. A longer case is cut, and a shorter one ends in a gap."""
    scale: _Scale
    counts: Array
    """[C] bool: the channel is never negative."""
    context_scale: _Scale

    @classmethod
    def split(cls, data: SeriesSet, labels: Labels, settings: TaskSettings) -> Split:
        """A test part of our own choosing holds no copy of a case that is learned from, if it has anything else."""
        split = super().split(data, labels, settings)
        if data.test is not None:
            return split
        learned = data.values[(split.train + split.validation).index]
        tested = data.values[split.test.index]
        is_copy = np.isin(_fingerprints(tested), _fingerprints(learned)) | Sketches.of(learned).find(tested)
        return split if is_copy.all() else replace(split, test=split.test[~is_copy])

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

    def fingerprints(self, data: SeriesSet, index: np.ndarray) -> np.ndarray:
        return _fingerprints(data.values[index])

    def seen(self, data: SeriesSet, split: Split) -> Seen:
        sketches = Sketches.of(data.values[(split.train + split.validation).index])
        return replace(super().seen(data, split), sketches=sketches)

    def was_seen(self, seen: Seen, data: SeriesSet, index: np.ndarray) -> np.ndarray:
        """Also a copy with more or fewer digits."""
        same = super().was_seen(seen, data, index)
        return same if seen.sketches is None or not len(index) else same | seen.sketches.find(data.values[index])

    def quantities(self, data: SeriesSet) -> dict[str, np.ndarray | Category]:
        return {"values": data.values, **super().quantities(data)}

    def check(self, data: SeriesSet, fitted_on: About) -> None:
        _, channels, length = data.values.shape
        if channels != len(self.counts) or not self.accepted[0] <= length <= self.accepted[1]:
            raise RoadstateError(
                f"The model takes series of {len(self.counts)} channel(s) × {self.length} steps, but "
                f"{data.about.name} has {channels} × {length}. Give data of that shape, or fit a model on this."
            )

    def inputs(self, data: SeriesSet, settings: InputSettings) -> Inputs:
        """`values` [B, C, L], standardised and without gaps, `context` [B, F], and `start` [B], which is 0."""
        self.check(data, data.about)
        count, channels, length = data.values.shape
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

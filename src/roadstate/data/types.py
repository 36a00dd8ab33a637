"""What every reader returns, whatever the file's format. N cases, C channels, L or T steps, S sites."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from roadstate.records import Array

SURFACE_CLASSES = ("dry_wet", "slush", "snow_ice")


@dataclass(frozen=True, kw_only=True)
class About:
    """Where data came from, and what reading it took."""

    name: str
    format: str = ""
    simulated: bool = False
    notes: tuple[str, ...] = ()
    """The rules that applied, a sentence each: units, zeros, clock changes, rows left out."""
    masked: dict[str, int] = field(default_factory=dict)
    """The count of readings that were blanked, by cause."""
    topic: str = ""
    background: str = ""
    """What the data set as a whole is about, for the text branch. Never about one sample."""
    options: dict[str, Any] = field(default_factory=dict)
    """What reading settled (step, units, columns), as JSON values: the `fallbacks` for reading later files."""


@dataclass(frozen=True, kw_only=True)
class SeriesSet:
    """Time series, a class each."""

    task: ClassVar[str] = "series"
    about: About
    values: Array
    """[N, C, L] float32. NaN marks a gap, and pads a series that is shorter than L."""
    labels: tuple[str, ...] | None = None
    """In the user's own spelling; empty where one case has none."""
    test: Array | None = None
    """[N] bool, where the data comes with its own train/test split."""
    texts: tuple[str, ...] | None = None
    """The user's own description of each case."""
    steps_per_day: int | None = None
    ids: tuple[str, ...] | None = None
    """The user's own name for each case, where the table has a column `case` or `id`."""


def lengths(values: np.ndarray) -> np.ndarray:
    """[N]: each case's length, up to its last value."""
    return values.shape[-1] - np.isfinite(values).any(axis=1)[:, ::-1].argmax(axis=-1)


@dataclass(frozen=True, kw_only=True)
class Site:
    """A place with a sensor or a camera."""

    id: str
    name: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    free_flow_mph: float | None = None


@dataclass(frozen=True, kw_only=True)
class TimeTable:
    """Readings on an unbroken grid of times by sites. Sample `t * S + s` is site s at step t."""

    about: About
    times: Array
    """[T] datetime64[s], by the local clock. Steps are evenly spaced in real time, so that these skip or
    repeat an hour at a clock change."""
    step_s: int
    sites: tuple[Site, ...]
    utc_offsets_s: Array | None = None
    """[T] int32, where the data gives a time zone."""
    cuts: tuple[str, str] | None = None
    """The ISO times at which validation and test begin, where a protocol or the user fixes them."""


@dataclass(frozen=True, kw_only=True)
class SpeedTable(TimeTable):
    """Speeds by time and site."""

    task: ClassVar[str] = "congestion"
    speed_mph: Array
    """[T, S] float64, so that a speed on a class bound stays on it. NaN marks a missing reading."""


@dataclass(frozen=True, kw_only=True)
class Category:
    """A discrete field."""

    names: tuple[str, ...]
    codes: Array
    """[T, S] int16 into `names`; -1 marks a missing value."""


@dataclass(frozen=True, kw_only=True)
class SurfaceTable(TimeTable):
    """Road weather by time and site, with camera frames where there are any."""

    task: ClassVar[str] = "surface"
    present: Array
    """[T, S] bool: a row fell on this grid point."""
    state: Array
    """[T, S] int8 into SURFACE_CLASSES; -1 where it is unknown."""
    numbers: dict[str, Array] = field(default_factory=dict)
    """Continuous fields, each [T, S] float32 with NaN for a missing value."""
    categories: dict[str, Category] = field(default_factory=dict)
    sensor_fields: tuple[str, ...] = ()
    """The fields that come from the sensor that makes the label. Never inputs at horizon 0."""
    frames: Array | None = None
    """[T, S] int32 into `frame_paths`; -1 where there is no frame."""
    frame_paths: tuple[str, ...] = ()

    def before(self, step: int) -> Self:
        """The earlier steps, without a copy. Their samples keep their numbers."""
        return replace(
            self,
            times=self.times[:step],
            utc_offsets_s=None if self.utc_offsets_s is None else self.utc_offsets_s[:step],
            present=self.present[:step],
            state=self.state[:step],
            numbers={name: values[:step] for name, values in self.numbers.items()},
            categories={name: replace(one, codes=one.codes[:step]) for name, one in self.categories.items()},
            frames=None if self.frames is None else self.frames[:step],
        )


Data = SeriesSet | SpeedTable | SurfaceTable
DATA_TYPES: dict[str, type[Data]] = {kind.task: kind for kind in (SeriesSet, SpeedTable, SurfaceTable)}

"""What every reader returns, whatever the file's format. N cases, C channels, L or T steps, S sites."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from roadstate.data.grid import Grid
from roadstate.records import Array

SPEED = "speed_mph"
"""The channel that holds the speeds."""
UNUSED = "unused: "
"""How the entry of an unused column begins, in `About.columns`."""
KM_PER_DEGREE = 111.195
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
    columns: dict[str, str] = field(default_factory=dict)
    """Each column's role, or UNUSED and why."""
    readings_in: int = 0
    """The speeds in the source, or its rows of road weather. Each is among those used or those left out."""
    readings_used: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    """The count of readings that have no part in the data, by cause."""
    origins: dict[str, str] = field(default_factory=dict)
    """For `speed_unit`, `temperature_unit` and `time_zone`, where they apply: `file`, `flag`, `model` or `assumed`."""
    metric: bool = False
    """Whether the source's units are metric."""
    last_reading: str | None = None
    """The ISO time of the last reading by the sites' clock, before it went to the next grid point."""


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

    def __len__(self) -> int:
        return len(self.values)


def lengths(values: np.ndarray) -> np.ndarray:
    """[N]: each case's length, up to its last value."""
    return values.shape[-1] - np.isfinite(values).any(axis=1)[:, ::-1].argmax(axis=-1)


@dataclass(frozen=True, kw_only=True)
class StillSet:
    """Images, a class each."""

    task: ClassVar[str] = "stills"
    about: About
    frame_paths: tuple[str, ...]
    ids: tuple[str, ...]
    """Each image's path as the user gave it."""
    labels: tuple[str, ...] | None = None
    """Empty where an image has none, or has a fault."""
    test: Array | None = None
    """[N] bool, where the data comes with its own train/test split."""
    cameras: tuple[str, ...]
    days: tuple[str, ...]
    """Both are empty where they are not known."""
    faults: Array
    layouts: Array
    """[N] and [N, D], from `images.looks.look_at`."""

    def __len__(self) -> int:
        return len(self.frame_paths)


@dataclass(frozen=True, kw_only=True)
class Site:
    """A place with a sensor or a camera."""

    id: str
    name: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    free_flow_mph: float | None = None
    end_latitude: float | None = None
    end_longitude: float | None = None
    """The far end of a link."""
    length_km: float | None = None
    road: str | None = None
    direction: str | None = None
    position_km: float | None = None
    """Along the road, as its posts give it."""


@dataclass(frozen=True, kw_only=True)
class Category:
    """A discrete channel."""

    names: tuple[str, ...]
    codes: Array
    """[T, S] int16 into `names`; -1 marks a missing value."""


@dataclass(frozen=True, kw_only=True)
class TimeTable:
    """Named channels on an unbroken grid of times by sites."""

    task: str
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
    present: Array
    """[T, S] bool: the cell has a reading. In a table of speeds, that is a speed."""
    state: Array
    """[T, S] int8 into SURFACE_CLASSES; -1 where it is unknown."""
    numbers: dict[str, Array] = field(default_factory=dict)
    """Continuous channels, each [T, S] with NaN for a missing value. They are float32, but for SPEED."""
    categories: dict[str, Category] = field(default_factory=dict)
    sensor_fields: tuple[str, ...] = ()
    """The channels that come from the sensor that makes the label. Never inputs at horizon 0."""
    zeros: Array | None = None
    """[T, S] bool: the cell has no reading, since the sensor sent a speed of 0. None if that never happened."""
    frames: Array | None = None
    """[T, S] int32 into `frame_paths`; -1 where there is no frame."""
    frame_paths: tuple[str, ...] = ()

    @classmethod
    def of_speeds(cls, speed_mph: np.ndarray, numbers: dict[str, np.ndarray] | None = None, **fields: Any) -> Self:
        """A table for the congestion task. `numbers` are its other continuous channels."""
        return cls(
            task="congestion",
            present=~np.isnan(speed_mph),
            state=np.broadcast_to(np.int8(-1), speed_mph.shape),
            numbers={SPEED: speed_mph, **(numbers or {})},
            **fields,
        )

    @property
    def grid(self) -> Grid:
        """The numbering of its cells."""
        return Grid(len(self.times), len(self.sites))

    @property
    def steps_per_day(self) -> float:
        """Of the grid."""
        return 86_400 / self.step_s

    @property
    def is_in_utc(self) -> bool:
        """Its times are UTC and no zone was named, so that the time of day at the road is unknown."""
        in_utc = self.utc_offsets_s is not None and not self.utc_offsets_s.any()
        return in_utc and not self.about.options.get("time_zone")

    @cached_property
    def derived(self) -> dict[Any, Any]:
        """What has been worked out from this very table. A changed or cut table starts with nothing."""
        return {}

    @property
    def speed_mph(self) -> np.ndarray:
        """[T, S] float64, so that a speed on a class bound stays on it."""
        return self.numbers[SPEED]

    def with_speeds(self, speed_mph: np.ndarray) -> Self:
        """The same table with other speeds."""
        return replace(self, present=~np.isnan(speed_mph), numbers=self.numbers | {SPEED: speed_mph})

    def without(self, *names: str) -> Self:
        """The table as if these channels had never been in it."""
        return replace(
            self,
            numbers={name: values for name, values in self.numbers.items() if name not in names},
            categories={name: category for name, category in self.categories.items() if name not in names},
        )

    def during(self, steps: slice) -> Self:
        """Some of the steps, without a copy."""
        offsets = None if self.utc_offsets_s is None else self.utc_offsets_s[steps]
        return replace(self._cut(steps), times=self.times[steps], utc_offsets_s=offsets)

    def at_sites(self, columns: Sequence[int]) -> Self:
        """Some of the sites, by their positions."""
        return replace(self._cut(np.s_[:, list(columns)]), sites=tuple(self.sites[column] for column in columns))

    def _cut(self, part: Any) -> Self:
        return replace(
            self,
            present=self.present[part],
            state=self.state[part],
            numbers={name: values[part] for name, values in self.numbers.items()},
            categories={name: replace(one, codes=one.codes[part]) for name, one in self.categories.items()},
            zeros=None if self.zeros is None else self.zeros[part],
            frames=None if self.frames is None else self.frames[part],
        )


Data = SeriesSet | StillSet | TimeTable

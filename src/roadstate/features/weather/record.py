"""What the blocks of road weather are declared from, and what they gather from. T steps, S sites."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from roadstate.data.types import About, Site, TimeTable
from roadstate.features.blocks import Block
from roadstate.features.weather.fading import Fading
from roadstate.features.weather.fields import Column, readings
from roadstate.features.weather.neighbours import Ring
from roadstate.features.weather.physics import Roles, log_precipitation, snowing
from roadstate.features.weather.windows import ColumnTable


@dataclass(frozen=True, kw_only=True)
class Schema:
    """What is known of a table before it is read."""

    roles: Roles
    step_s: int
    reach: int
    """The steps after which a reading is forgotten."""
    snow_pattern: str
    """Matches the kinds of precipitation that are snow."""

    @property
    def fading(self) -> Fading:
        """Over the whole reach."""
        return Fading(self.step_s / 3600, self.reach)

    def steps(self, minutes: float) -> int:
        """The nearest whole count of steps, and at least one."""
        return max(round(60 * minutes / self.step_s), 1)


@dataclass(frozen=True, kw_only=True)
class Record:
    """A table with its sites' rings. What is worked out from it is kept, so that a batch only looks it up."""

    data: TimeTable
    schema: Schema
    columns: Sequence[Column]
    rings: dict[str, Ring]
    codes: np.ndarray | None = None
    """[T, S]: the surface state. The record that horizon 0 sees has none."""
    kept: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict)

    @classmethod
    def blank(cls, schema: Schema) -> Self:
        """One site at one step, with no reading. Working features out from it shows what they are called."""
        data = TimeTable(
            task="surface",
            about=About(name=""),
            times=np.zeros(1, "datetime64[s]"),
            step_s=schema.step_s,
            sites=(Site(id=""),),
            present=np.zeros((1, 1), bool),
            state=np.full((1, 1), -1, np.int8),
        )
        alone = Ring.of(np.full((1, 1), -1), np.ones(1, np.int64))
        return cls(data=data, schema=schema, columns=(), rings={"nearest": alone})

    @cached_property
    def table(self) -> ColumnTable:
        """The columns' values."""
        return ColumnTable.of(self.columns, self.data)

    def reading(self, role: str) -> np.ndarray:
        """[T, S]: the field that plays a role, or NaN."""
        return readings(self.data, self.schema.roles.get(role))

    def precipitation(self) -> np.ndarray:
        """[T, S]: its logarithm."""
        return log_precipitation(self.reading("precipitation"))

    def snowing(self) -> np.ndarray:
        """[T, S]: 1, 0 or NaN."""
        return snowing(self.data, self.schema.roles, self.schema.snow_pattern)

    def state(self) -> np.ndarray:
        """[T, S]: the class, or -1."""
        assert self.codes is not None
        return self.codes

    def slippery(self) -> np.ndarray:
        """[T, S]: 1, 0 or NaN."""
        return np.where(self.state() >= 0, self.state() > 0, np.float32(np.nan))


def tabulated(names: Iterable[str], look_back: int, compute: Callable[[Record], Iterable[np.ndarray]]) -> Block[Record]:
    """A block that is worked out once for the whole record. `compute` yields a [T, S] array for each name."""
    key = tuple(names)

    def gather(record: Record, cells: np.ndarray) -> np.ndarray:
        if key not in record.kept:
            table = np.empty((*record.data.grid.shape, len(key)), np.float16)
            for place, values in zip(range(len(key)), compute(record), strict=True):
                table[..., place] = values
            record.kept[key] = table.reshape(record.data.grid.size, len(key))
        return record.kept[key][cells]

    return Block(key, look_back, gather)

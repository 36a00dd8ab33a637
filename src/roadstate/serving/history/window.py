"""The steps that the model looks back on, in memory. They slide forward without being read again."""

from collections.abc import Iterable

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.serving.history.catalogue import Catalogue
from roadstate.serving.history.steps import PRESENT, blank
from roadstate.serving.history.tables import Rows
from roadstate.serving.store import Store

SPARE_STEPS = 144
"""The window slides this far before its rows must be moved."""
NEVER = np.iinfo(np.int64).min // 2


class Window:
    """The `length` steps up to the time `last`."""

    def __init__(self, store: Store, catalogue: Catalogue, last: int, length: int) -> None:
        self.store, self.last, self.length = store, last, length
        self.step_s = catalogue.step_s
        self._rows = Rows(store, catalogue, length + SPARE_STEPS)
        self._top = 0
        """The row of the first step."""
        self._load_after(self.first - 1)

    @property
    def catalogue(self) -> Catalogue:
        """What its rows are made of."""
        return self._rows.catalogue

    @property
    def first(self) -> int:
        """The time of the first step."""
        return self.last - (self.length - 1) * self.step_s

    def can_follow(self, catalogue: Catalogue, last: int, length: int) -> bool:
        """Whether `slide` can take it there. If not, a new window is needed."""
        is_same_grid = length == self.length and catalogue.step_s == self.step_s
        has_room = len(catalogue.sites) <= self._rows.most_sites
        return is_same_grid and has_room and 0 <= last - self.last < length * self.step_s

    def slide(self, catalogue: Catalogue, last: int, changed: Iterable[int]) -> None:
        """Move on to a later time, and read the new steps and those that have `changed`."""
        self._rows.grow_to(catalogue)
        steps = (last - self.last) // self.step_s
        self._top += steps
        if self._top > SPARE_STEPS:
            self._move_to_top(self.length - steps)
        before = self.last
        self.last = last
        for time in changed:
            if self.first <= time <= before:
                self._rows.load(self._row(time), time)
        self._load_after(before)

    def last_readings(self, until: int) -> np.ndarray:
        """[S]: the time of each site's last reading up to `until`, or NEVER if the window has none."""
        present = self._rows.layers[PRESENT]
        heard = np.full(present.shape[1], NEVER)
        silent = np.arange(present.shape[1])
        for time in range(until, self.first - 1, -self.step_s):
            found = present[self._row(time), silent]
            heard[silent[found]] = time
            silent = silent[~found]
            if not len(silent):
                break
        return heard

    def table(self, until: int) -> TimeTable:
        """The steps up to a time, as views that hold until the next `slide`. None lies before the store's first."""
        first = max(self.first, self.store.value("SELECT min(time) FROM steps"))
        rows = slice(self._row(first), self._row(until) + 1)
        return self._rows.table(rows, np.arange(first, until + 1, self.step_s))

    def _row(self, time: int) -> int:
        return self._top + (time - self.first) // self.step_s

    def _move_to_top(self, kept: int) -> None:
        """Row by row, since NumPy would copy overlapping rows through a second array of their size."""
        for layer in (*self._rows.layers.values(), self._rows.offsets):
            for row in range(kept):
                layer[row] = layer[self._top + row]
            layer[kept:] = blank(layer.dtype)
        self._top = 0

    def _load_after(self, time: int) -> None:
        for (found,) in self.store.rows("SELECT time FROM steps WHERE time > ? AND time <= ?", time, self.last):
            self._rows.load(self._row(found), found)

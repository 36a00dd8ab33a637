"""New readings into the store, with the same result whatever their order and however they were split up.

A reading for an empty cell is simply written. Where a cell has one already (another lane, another minute of the same
step, a correction), the bodies that fed the cell are read again together, so the readers' own rules combine them.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from roadstate.data.readers.sheet import ONLY_SITE
from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.serving.history import bodies
from roadstate.serving.history.bodies import Body
from roadstate.serving.history.catalogue import Catalogue, reported_rows
from roadstate.serving.history.steps import Step, load_step, running_times, save_step
from roadstate.serving.store import Store

HOUR_S = 3600


def _check_one_site(table: TimeTable, body: Body, contested: int, steps: int) -> None:
    """A folder may have a file for each station, which would all be taken for one site."""
    if body.origin and table.sites[0].id == ONLY_SITE and contested > max(steps / 2, 2):
        raise RoadstateError(
            f"{body.origin} names no site, and has other readings for the times of an earlier file. "
            "Give every file a column `site`."
        )


class Merger:
    """Writes tables inside a transaction, and remembers which steps have changed."""

    def __init__(self, store: Store, read: Callable[[Sequence[Body]], TimeTable], now: float) -> None:
        self.store, self.read, self.now = store, read, now
        self.changed: set[int] = set()

    def add(self, catalogue: Catalogue, table: TimeTable, body: Body | None) -> None:
        """Merge a table that the catalogue includes. `body` is what it was read from; a replayed table has none."""
        times = running_times(table)[reported_rows(table)].tolist()
        inherited = bodies.drop_earlier_versions(self.store, body, times) if body else set()
        fed: list[int] = []
        contested: dict[int, np.ndarray] = {}
        for step in catalogue.steps(table, [self._frame_number(path) for path in table.frame_paths]):
            old = load_step(self.store, step.time, len(catalogue.sites))
            is_new = self._write(step.over(old) if old else step, old)
            # A feed that sends its last hour each time repeats most steps. A lone step may be another lane.
            if is_new or len(times) == 1 or step.time in inherited:
                fed.append(step.time)
                if old and (shared := old.heard & step.heard).any():
                    contested[step.time] = shared
        if body and fed:
            if contested:
                _check_one_site(table, body, len(contested.keys() - inherited), len(times))
                self._combine(catalogue, body, contested)
            bodies.keep(self.store, body, fed, catalogue.marks(table.sites))

    def _frame_number(self, path: str) -> int:
        known = self.store.value("SELECT number FROM frames WHERE path = ?", path)
        return known or self.store.write("INSERT INTO frames VALUES (NULL, ?)", path)

    def _write(self, step: Step, old: Step | None) -> bool:
        """Store a step in place of the old one, and tell whether that changed anything."""
        if old and step.equals(old):
            return False
        save_step(self.store, step, self.now)
        self.changed.add(step.time)
        return True

    def _combine(self, catalogue: Catalogue, body: Body, contested: dict[int, np.ndarray]) -> None:
        """Bodies that cannot be one table, such as a wide and a long one, leave the later one's values standing."""
        earlier = bodies.sharing(self.store, list(contested), np.logical_or.reduce(list(contested.values())))
        together = None
        with suppress(RoadstateError):
            together = self.read([*earlier, body]) if earlier else None
        for step in catalogue.steps(together) if together else ():
            # When the clock goes back, a time that comes twice is read as two that are an hour apart.
            sites = contested.get(step.time, contested.get(step.time - HOUR_S))
            if sites is None:
                continue
            old = load_step(self.store, step.time, len(catalogue.sites))
            if old and step.time not in contested:
                sites = sites & ~old.present
            sites = sites & step.heard
            combined = step.without(~sites)
            self._write(combined.over(old.without(sites)) if old else combined, old)

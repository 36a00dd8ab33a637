"""Bodies and tables into the store, on a grid whose step the first few readings may still change."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.serving.history import bodies
from roadstate.serving.history.bodies import Body
from roadstate.serving.history.catalogue import Catalogue, save_catalogue
from roadstate.serving.history.merging import Merger
from roadstate.serving.history.reading import BodyReader
from roadstate.serving.store import Store

SETTLING_STEPS = 24
"""A store with fewer steps than this has not shown its step for sure."""


class Intake:
    """Works inside one transaction. Afterwards it has the new `catalogue`, and the steps that have `changed`."""

    def __init__(self, store: Store, reader: BodyReader, catalogue: Catalogue | None, now: float) -> None:
        self.store, self.catalogue, self.now = store, catalogue, now
        self.changed: set[int] = set()
        self._reader = replace(reader, settled=catalogue.settled if catalogue else {})

    def add_body(self, body: Body, frames: Path | None) -> TimeTable:
        """Store what the body holds, which is the result."""
        table = self._reader.one(body, frames)
        if bodies.is_kept(self.store, body):
            return table
        if (step_s := self._shown_step(body, table)) != table.step_s:
            self._start_again(step_s)
            table = self._reader.one(body, frames)
        self.add_table(table, body)
        return table

    def add_table(self, table: TimeTable, body: Body | None = None) -> None:
        """Store readings that have been read already."""
        before = self.catalogue or Catalogue.starting_with(table)
        before.check(table)
        self.catalogue = before.including(table)
        save_catalogue(self.store, self.catalogue, before)
        self._reader = replace(self._reader, settled=self.catalogue.settled)
        merger = Merger(self.store, self._reader.together, self.now)
        merger.add(self.catalogue, table, body)
        self.changed |= merger.changed

    def _shown_step(self, body: Body, table: TimeTable) -> int:
        """One step cannot show how long a step is. Where no model or flag says, a site's first bodies together do."""
        if self.catalogue is None or self._reader.knows_step:
            return table.step_s
        times = [time for (time,) in self.store.rows("SELECT time FROM steps LIMIT ?", SETTLING_STEPS)]
        if len(times) < SETTLING_STEPS:
            earlier = bodies.sharing(self.store, times, self.catalogue.marks(table.sites))
            with suppress(RoadstateError):
                if earlier:
                    return self._with_step(None).together([*earlier, body]).step_s
        return table.step_s

    def _with_step(self, step_s: int | None) -> BodyReader:
        return replace(self._reader, settled=self._reader.settled | {"step_s": step_s})

    def _start_again(self, step_s: int) -> None:
        """Read the few bodies that have come so far on to another grid."""
        kept = bodies.every(self.store)
        for name in ("steps", "bodies", "forecasts", "scores", "sites"):
            self.store.write(f"DELETE FROM {name}")
        self.catalogue = None
        self._reader = self._with_step(step_s)
        for body in kept:
            self.add_table(self._reader.one(body, None), body)

"""What a store's steps are made of: its sites, channels and clock. It only grows, so old steps stay valid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from roadstate.data.types import Site, TimeTable
from roadstate.errors import RoadstateError
from roadstate.serving.history.steps import (
    CATEGORY,
    FRAME,
    HEARD,
    NUMBER,
    PRESENT,
    STATE,
    ZEROS,
    Layers,
    Step,
    blank,
    filled,
    running_times,
)
from roadstate.serving.store import Store

_SITE = TypeAdapter(Site)


@dataclass(frozen=True, kw_only=True)
class Catalogue:
    """A site's number is its position in `sites`, and a category's code is its position in `vocabularies`."""

    task: str
    step_s: int
    phase_s: int
    """Every grid point leaves this remainder of a step."""
    zoned: bool
    sites: tuple[Site, ...] = ()
    dtypes: dict[str, str] = field(default_factory=dict)
    vocabularies: dict[str, tuple[str, ...]] = field(default_factory=dict)
    sensor_fields: tuple[str, ...] = ()
    settled: dict[str, Any] = field(default_factory=dict)
    """What reading has settled so far, such as the unit, which a small table may be unable to show."""
    metric: bool = False
    """Whether the latest readings came in metric units."""

    @classmethod
    def starting_with(cls, table: TimeTable) -> "Catalogue":
        """An empty catalogue on the grid of the first readings."""
        phase_s = int(running_times(table)[0] % table.step_s)
        return cls(task=table.task, step_s=table.step_s, phase_s=phase_s, zoned=table.utc_offsets_s is not None)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each site's number, by its id."""
        return {site.id: number for number, site in enumerate(self.sites)}

    def marks(self, sites: Sequence[Site]) -> np.ndarray:
        """[S] bool: which of the store's sites are among these."""
        return np.isin(np.arange(len(self.sites)), [self.numbers.get(site.id, -1) for site in sites])

    def check(self, table: TimeTable) -> None:
        """Refuse readings that cannot lie on the store's grid."""
        name = table.about.name
        if (table.utc_offsets_s is not None) != self.zoned:
            theirs, ours = ("no", "one") if self.zoned else ("a", "none")
            raise RoadstateError(
                f"{name} has times with {theirs} zone, and the stored readings have {ours}. Write them alike."
            )
        if table.step_s != self.step_s or running_times(table)[0] % self.step_s != self.phase_s:
            raise RoadstateError(
                f"{name} is not on the store's grid of {self.step_s / 60:g} min. Give it a --store of its own."
            )

    def including(self, table: TimeTable) -> "Catalogue":
        """The catalogue with the table's sites and channels. What is said of a site last, counts."""
        sites = list(self.sites)
        for site in table.sites:
            number = self.numbers.get(site.id)
            if number is None:
                sites.append(site)
            elif site != sites[number]:
                facts = {name: value for name, value in vars(site).items() if value is not None}
                sites[number] = replace(sites[number], **facts)
        vocabularies = dict(self.vocabularies)
        for name, category in table.categories.items():
            vocabularies[name] = _joined(vocabularies.get(name, ()), category.names)
        settled = dict(self.settled)
        for name, value in table.about.options.items():
            settled[name] = list(_joined(settled.get(name, ()), value)) if isinstance(value, list) else value
        return replace(
            self,
            sites=tuple(sites),
            dtypes={name: str(layer.dtype) for name, layer in _layers(table).items()} | self.dtypes,
            vocabularies=vocabularies,
            sensor_fields=tuple(sorted({*self.sensor_fields, *table.sensor_fields})),
            settled=settled,
            metric=table.about.metric,
        )

    def steps(self, table: TimeTable, frame_numbers: Sequence[int] = ()) -> Iterator[Step]:
        """The table's steps that have a reading, in the store's numbering. Sites that it lacks are left out."""
        numbers = np.array([self.numbers.get(site.id, -1) for site in table.sites])
        known = numbers >= 0
        codes = {FRAME: np.array([*frame_numbers, -1])} if frame_numbers else {}
        for name in table.categories.keys() & self.vocabularies.keys():
            own = {word: code for code, word in enumerate(self.vocabularies[name])}
            codes[CATEGORY + name] = np.array([*(own.get(word, -1) for word in table.categories[name].names), -1])
        layers = {name: layer for name, layer in _layers(table).items() if name in self.dtypes}
        if not frame_numbers:
            layers.pop(FRAME, None)
        times = running_times(table)
        ends_whole = _ends_with_whole_row(table)
        for row in reported_rows(table):
            step = {}
            if ends_whole and row == len(times) - 1 and not table.present[row].all():
                step[HEARD] = self.marks(table.sites)
            for name, layer in layers.items():
                values = codes[name][layer[row]] if name in codes else layer[row]
                if name == PRESENT or filled(values).any():
                    dtype = np.dtype(self.dtypes[name])
                    step[name] = np.full(len(self.sites), blank(dtype), dtype)
                    step[name][numbers[known]] = values[known]
            offset = 0 if table.utc_offsets_s is None else int(table.utc_offsets_s[row])
            yield Step(int(times[row]), offset, step)


def reported_rows(table: TimeTable) -> np.ndarray:
    """The steps that have a reading or a zero, and the last: a table ends at a row, even if that is blank."""
    reported = table.present if table.zeros is None else table.present | table.zeros
    return np.union1d(np.flatnonzero(reported.any(axis=1)), [len(table.times) - 1])


def _ends_with_whole_row(table: TimeTable) -> bool:
    """Whether all of its sites have reported at its last step."""
    return len(table.times) == 1 or "wide" in table.about.format or not table.present[-1].any()


def _joined(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*first, *second)))


def _layers(table: TimeTable) -> Layers:
    layers = {PRESENT: table.present}
    layers |= {NUMBER + name: values for name, values in table.numbers.items()}
    layers |= {CATEGORY + name: category.codes for name, category in table.categories.items()}
    if table.zeros is not None:
        layers[ZEROS] = table.zeros
    if table.state.max() >= 0:
        layers[STATE] = table.state
    if table.frames is not None:
        layers[FRAME] = table.frames
    return layers


_CATALOGUE = TypeAdapter(Catalogue)


def load_catalogue(store: Store) -> Catalogue | None:
    """None, until the first readings have come."""
    if (text := store.fact("catalogue")) is None:
        return None
    sites = tuple(_SITE.validate_json(site) for (site,) in store.rows("SELECT site FROM sites ORDER BY number"))
    return replace(_CATALOGUE.validate_json(text), sites=sites)


def save_catalogue(store: Store, catalogue: Catalogue, before: Catalogue) -> None:
    """Write what has changed since `before`."""
    store.set_fact("catalogue", _CATALOGUE.dump_json(replace(catalogue, sites=())).decode())
    for number, site in enumerate(catalogue.sites):
        if number >= len(before.sites) or site != before.sites[number]:
            store.write("REPLACE INTO sites VALUES (?, ?)", number, _SITE.dump_json(site).decode())

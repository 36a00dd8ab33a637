"""Names, coordinates and free-flow speeds: from a sites file, or from columns beside the readings."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from roadstate.data.ranges import LATITUDE, LONGITUDE, SPEED
from roadstate.data.readers import cells
from roadstate.data.readers.columns import Sheet
from roadstate.data.readers.context import Context, some
from roadstate.data.readers.headers import MPH_IN, speed_unit
from roadstate.data.types import Site
from roadstate.errors import RoadstateError

FACTS = ("name", "latitude", "longitude", "free_flow")


def unpadded(site: str) -> str:
    """An id as a spreadsheet leaves it: 007 as 7."""
    return site.lstrip("0") if site.isdigit() else site


@dataclass
class SiteFacts:
    """For each site and fact, how often each value was given. The commonest counts."""

    seen: dict[str, dict[str, Counter[Any]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(Counter)))

    def add(self, sheet: Sheet, batch: pl.DataFrame, ids: pl.Series) -> None:
        """Take what a batch says of its sites."""
        header = sheet.table.header
        for fact in FACTS:
            if (column := sheet.roles.get(fact)) is None:
                continue
            pairs = (
                pl.DataFrame({"site": ids, "value": batch.to_series(column)})
                .group_by("site", "value", maintain_order=True)
                .len()
            )
            values = (
                cells.text(pairs["value"]) if fact == "name" else cells.numbers(pairs["value"], sheet.table.decimal)[0]
            )
            unit = speed_unit(header[column]) if fact == "free_flow" else None
            for site, value, count in zip(cells.names(pairs["site"]), values, pairs["len"], strict=True):
                if site and value is not None and value == value:
                    self.seen[site][fact][value, unit] += count

    def of(self, site: str, unit: str, context: Context) -> dict[str, Any]:
        """A site's facts as fields of `Site`. A free-flow speed with no unit is in the readings' `unit`."""
        found = {}
        for fact, counts in self.seen.get(site, {}).items():
            value, stated = counts.most_common(1)[0][0]
            if fact == "free_flow":
                fact, value = "free_flow_mph", round(value / MPH_IN[stated or unit], 9)
            bounds = {"latitude": LATITUDE, "longitude": LONGITUDE, "free_flow_mph": replace(SPEED, low=1)}.get(fact)
            if bounds and bounds.outside(np.array(value)):
                context.mask(f"{fact} out of range", 1)
            else:
                found[fact] = float(value) if bounds else value
        return found


def as_sites(sheet: Sheet) -> Sheet | None:
    """The sheet as a table of sites, if it is one. With no header, that is an id, a latitude and a longitude."""
    table = sheet.table
    if not any(table.header) and len(table.header) == 3 and table.dates is None:
        return replace(sheet, roles={"site": 0, "latitude": 1, "longitude": 2})
    return sheet if "site" in sheet.roles and any(fact in sheet.roles for fact in FACTS) else None


def _listed(sheets: list[Sheet]) -> SiteFacts:
    facts = SiteFacts()
    for given in sheets:
        if (sheet := as_sites(given)) is None:
            raise RoadstateError(
                f"{given.table.name} is no table of sites: its columns are {some(given.table.header)}. "
                "Give it site, and any of name, latitude, longitude, free_flow_mph."
            )
        for batch in sheet.table.batches():
            facts.add(sheet, batch, batch.to_series(sheet.roles["site"]))
    return facts


def _respelled(ids: list[str], spellings: list[str]) -> list[str]:
    """Each id as `spellings` has it, where the two differ only in leading zeros and no other could be meant."""
    exact, own = set(spellings), Counter(map(unpadded, ids))
    counts, loose = Counter(map(unpadded, spellings)), {unpadded(site): site for site in spellings}
    return [
        loose[bare] if site not in exact and counts[bare := unpadded(site)] == 1 == own[bare] else site for site in ids
    ]


def describe_sites(
    ids: list[str], inline: SiteFacts, listings: list[Sheet], unit: str, context: Context
) -> tuple[Site, ...]:
    """A `Site` for each id. A sites file overrides the columns beside the readings."""
    listed = _listed(listings)
    entries = _respelled(ids, list(listed.seen))
    if listings and (absent := [site for site in entries if site not in listed.seen]):
        if len(absent) == len(ids) and context.options.sites:
            raise RoadstateError(
                f"{listings[0].table.name} lists none of the data's sites, such as {some(ids, 3)}. "
                "Use the same ids in both."
            )
        context.note(f"{listings[0].table.name} does not list the sites {some(absent, 5)}.")
    known = _respelled(ids, list(context.fallback.padded_sites))
    context.settled["padded_sites"] = tuple(site for site in known if unpadded(site) != site)
    return tuple(
        Site(id=name, **(inline.of(site, unit, context) | listed.of(entry, unit, context)))
        for site, entry, name in zip(ids, entries, known, strict=True)
    )

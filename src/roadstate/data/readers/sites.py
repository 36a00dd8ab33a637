"""What is known of each site: from a sites file, or from columns beside the readings."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from roadstate.data.ranges import LATITUDE, LONGITUDE, SPEED, Range
from roadstate.data.readers import cells
from roadstate.data.readers.context import Context
from roadstate.data.readers.headers import KM_PER, MPH_IN, scale, speed_unit
from roadstate.data.readers.sheet import FACTS, ROAD_FACTS, Sheet
from roadstate.data.types import UNUSED, Site
from roadstate.errors import RoadstateError, some

_TEXTS = ("name", "road", "direction")
_BOUNDS = {
    "latitude": LATITUDE,
    "longitude": LONGITUDE,
    "end_latitude": LATITUDE,
    "end_longitude": LONGITUDE,
    "free_flow_mph": replace(SPEED, low=1),
    "length_km": Range("length", "", 1e-6, 1000),
}


def unpadded(site: str) -> str:
    """An id as a spreadsheet leaves it: 007 as 7."""
    return site.lstrip("0") if site.isdigit() else site


def _fact(sheet: Sheet, fact: str, column: pl.Series) -> list[Any]:
    """A column's values as `Site` has them. A free-flow speed with no unit stays as written."""
    if fact in _TEXTS:
        return cells.text(column).to_list()
    header, values = sheet.table.header[sheet.roles[fact]], cells.numbers(column, sheet.table.decimal)[0]
    if fact.endswith("_km"):
        values *= scale(header, KM_PER) or np.nan
    if fact == "free_flow":
        values /= MPH_IN[speed_unit(header) or "mph"]
    return pl.Series(values.round(9), nan_to_null=True).to_list()


@dataclass
class SiteFacts:
    """For each site and fact, how often each value was given. The commonest counts."""

    seen: dict[str, dict[str, Counter[Any]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(Counter)))
    source: str = ""
    """The name of the sites file."""
    free_flow_unit: str | None = None

    def add(self, sheet: Sheet, batch: pl.DataFrame) -> None:
        """Take what a batch says of its sites. It holds for the id, and for the id with its direction."""
        known = FACTS + ROAD_FACTS if sheet.has_speeds or "time" not in sheet.roles else FACTS
        facts = {fact: batch.to_series(sheet.roles[fact]) for fact in known if fact in sheet.roles}
        if not facts:
            return
        if "free_flow" in facts:
            self.free_flow_unit = speed_unit(sheet.table.header[sheet.roles["free_flow"]])
        part = sheet.roles.get("site_part", sheet.roles.get("direction"))
        keys = {"id": sheet.site_cells(batch), "part": None if part is None else batch.to_series(part)}
        distinct = pl.DataFrame(keys | facts).group_by(pl.all()).len()
        ids = cells.names(distinct["id"])
        directed = ids + " " + cells.text(distinct["part"])
        for fact in facts:
            values = _fact(sheet, fact, distinct[fact])
            for names in (ids, directed):
                for name, value, count in zip(names, values, distinct["len"], strict=True):
                    if name and value is not None:
                        self.seen[name][fact][value] += count

    def of(self, site: str) -> dict[str, Any]:
        """A site's facts. One direction of a road has those of the whole, where it has none of its own."""
        facts = self.seen.get(site) or self.seen.get(site.rpartition(" ")[0], {})
        found = {fact: max(sorted(counts), key=counts.__getitem__) for fact, counts in facts.items()}
        if "length_km" in found and 2 * facts["length_km"][found["length_km"]] < facts["length_km"].total():
            del found["length_km"]  # One that changes from row to row is the vehicles', or a queue's.
        return found


def listed_sites(sheets: list[Sheet]) -> SiteFacts:
    """The facts in tables of sites. With no header, such a table has an id, a latitude and a longitude."""
    facts = SiteFacts(source=sheets[0].table.name if sheets else "")
    for sheet in sheets:
        if not any(sheet.table.header) and len(sheet.table.header) == 3 and sheet.table.dates is None:
            sheet = replace(sheet, roles={"site": 0, "latitude": 1, "longitude": 2})
        kept = ("site", "site_part", *FACTS, *ROAD_FACTS)
        sheet = replace(sheet, roles={role: column for role, column in sheet.roles.items() if role in kept})
        if "site" not in sheet.roles or len(sheet.roles) < 2:
            raise RoadstateError(
                f"{sheet.table.name} is no table of sites: its columns are {some(sheet.table.header)}. "
                "Give it site, and any of name, latitude, longitude, free_flow_mph, length_km."
            )
        for batch in sheet.table.batches():
            facts.add(sheet, batch)
    return facts


def _respelled(ids: list[str], spellings: list[str]) -> list[str]:
    """Each id as `spellings` has it, where the two differ only in leading zeros and no other could be meant."""
    exact, own = set(spellings), Counter(map(unpadded, ids))
    counts, loose = Counter(map(unpadded, spellings)), {unpadded(site): site for site in spellings}
    return [
        loose[bare] if site not in exact and counts[bare := unpadded(site)] == 1 == own[bare] else site for site in ids
    ]


def _checked(facts: SiteFacts, site: str, unit: str, context: Context) -> dict[str, Any]:
    """A site's facts as fields of `Site`. A free-flow speed with no unit is in the readings' `unit`."""
    found = facts.of(site)
    if "free_flow" in found:
        found["free_flow_mph"] = round(found.pop("free_flow") / MPH_IN["mph" if facts.free_flow_unit else unit], 9)
    for fact in [fact for fact in found.keys() & _BOUNDS.keys() if _BOUNDS[fact].outside(found[fact])]:
        context.mask(f"{fact} out of range", 1)
        del found[fact]
    return found


def describe_sites(
    ids: list[str], inline: SiteFacts, listed: SiteFacts, unit: str, context: Context
) -> tuple[Site, ...]:
    """A `Site` for each id. A sites file overrides the columns beside the readings, and a flag overrides both."""
    entries = _respelled(ids, list(listed.seen))
    if listed.source and (absent := [site for site in entries if not listed.of(site)]):
        if len(absent) == len(ids) and context.options.sites and not context.fallback.step_s:
            raise RoadstateError(
                f"{listed.source} lists none of the data's sites, such as {some(ids, 3)}. Use the same ids in both."
            )
        context.note(f"{listed.source} does not list the sites {some(absent, 5)}.")
    for name, role in context.columns.items():
        if role in ("length", "position") and not scale(name, KM_PER):
            context.columns[name] = UNUSED + "its name gives no unit, such as _km or _miles"
    known = _respelled(ids, list(context.fallback.padded_sites))
    context.settled["padded_sites"] = tuple(site for site in known if unpadded(site) != site)
    free_flow = context.settled.get("nominal_mph") or context.options.free_flow_mph
    flagged: dict[str, Any] = {"free_flow_mph": free_flow} if free_flow else {}
    return tuple(
        Site(id=name, **_checked(inline, site, unit, context) | _checked(listed, entry, unit, context) | flagged)
        for site, entry, name in zip(ids, entries, known, strict=True)
    )

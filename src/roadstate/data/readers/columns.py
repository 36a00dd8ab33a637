"""Which column plays which role in a table, and so which task the table is for."""

import re
from dataclasses import dataclass

import polars as pl

from roadstate.data.readers.cells import is_number
from roadstate.data.readers.context import Context, some
from roadstate.data.readers.formats import Format
from roadstate.data.readers.headers import key, says, speed_unit, stem, words
from roadstate.data.readers.layout import is_date
from roadstate.data.readers.table import Table
from roadstate.data.readers.time_columns import TIME_ROLES, settle_time
from roadstate.data.readers.vocabulary import ROLES, kind_of, qualifier
from roadstate.data.surface_classes import holds_states, share_of_states
from roadstate.data.types import UNUSED
from roadstate.errors import RoadstateError

ONLY_SITE = "site-1"
"""The id of the one site of a table that names none."""
FLAGGED = ("time", "site", "lane", "speed", "label", "frame")
FACTS = ("name", "latitude", "longitude", "free_flow")
ROAD_FACTS = ("end_latitude", "end_longitude", "length_km", "road", "direction", "position_km")
"""Beside speeds and in a table of sites these describe the site. Beside a surface state they are fields."""
_BY_KIND = ("free_flow", "lane", "travel_time", "free_flow_time", *ROAD_FACTS)
_SURFACE = r"^(?!.*forecast).*(surf|road|pave).*(stat(e|us)|cond(ition)?)(text|desc(ription)?|name|code)?\d*$"
_ROW_NUMBERS = re.compile(r"|index|unnamed_\d+|row|no")


@dataclass(frozen=True)
class Sheet:
    """A table with its format, the position of each role's column, and the kind of every column."""

    table: Table
    format: Format
    roles: dict[str, int]
    ignored: frozenset[int]
    kinds: list[str]

    @property
    def part(self) -> int | None:
        """The column that may part one id into several sites."""
        return self.roles.get("site_part", self.roles.get("direction") if self.has_speeds else None)

    @property
    def lists_sites(self) -> bool:
        """Whether it describes sites, and has no readings."""
        has_readings = {"time", "label", "speed", "surface"} & self.roles.keys()
        return "site" in self.roles and not has_readings and bool(self.roles.keys() & {*FACTS, *ROAD_FACTS})

    @property
    def has_speeds(self) -> bool:
        """Whether it is a long table of speeds."""
        return "surface" not in self.roles and ("speed" in self.roles or "travel_time" in self.roles)

    @property
    def completes_speeds(self) -> bool:
        """Whether it may add counts or weather to the sites of another table, which has their speeds."""
        kinds = {self.kinds[column] for column in self.others(*self.roles)}
        has_no_label = not self.roles.keys() & {"surface", "label", "frame"}
        return (
            "site" in self.roles and has_no_label and "" not in kinds and bool(kinds & {"flow", "occupancy", "weather"})
        )

    def site_cells(self, batch: pl.DataFrame) -> pl.Series:
        """Each row's id."""
        if "site" in self.roles:
            return batch.to_series(self.roles["site"])
        return pl.repeat(ONLY_SITE, batch.height, eager=True)

    def others(self, *roles: str) -> list[int]:
        """The named columns that are neither ignored, nor row numbers, nor part of the time, nor in `roles`."""
        taken = self.ignored | {self.roles.get(role) for role in (*roles, *TIME_ROLES, "site_part")}
        header = self.table.header
        return [n for n, name in enumerate(header) if n not in taken and not _ROW_NUMBERS.fullmatch(key(name))]

    def account(self, used: tuple[str, ...], context: Context) -> None:
        """Say what becomes of each column: the `used` roles play their part. A reader may later say better."""
        roles = {
            n: "time" if role in TIME_ROLES else role for role, n in self.roles.items() if role in TIME_ROLES + used
        }
        for column, name in enumerate(self.table.header):
            if column in roles:
                context.columns[name or f"column {column + 1}"] = roles[column].removesuffix("_km").replace("_", " ")
            elif name or self.table.sample(column):
                why = "by --ignore-columns" if column in self.ignored else "row numbers or ids" if name else "no name"
                context.columns.setdefault(name or f"column {column + 1}", UNUSED + why)

    def lacks(self, what: str, flag: str) -> RoadstateError:
        """The error for a column that cannot be found."""
        table = self.table
        if not any(table.header):
            return RoadstateError(
                f"{table.name} has no header. Add a first row that names its columns, "
                "or for a bare matrix of speeds give --start and --step-min."
            )
        return RoadstateError(f"{table.name} has no {what} column among {some(table.header)}. Name it with {flag}.")


def position(header: list[str], name: str) -> int | None:
    """Where the column that a user named is, in any letter case."""
    keys = [key(cell) for cell in header]
    return header.index(name) if name in header else keys.index(key(name)) if key(name) in keys else None


def _named_roles(table: Table, kinds: list[str], ignored: frozenset[int]) -> dict[str, int]:
    columns = [column for column in reversed(range(len(kinds))) if column not in ignored]
    stems = {stem(table.header[column]): column for column in columns}
    roles = {role: next((stems[name] for name in names if name in stems), -1) for role, names in ROLES.items()}
    roles |= {kinds[column]: column for column in columns if kinds[column] in _BY_KIND}
    return {role: column for role, column in roles.items() if column >= 0}


def _flagged_roles(table: Table, form: Format, context: Context) -> dict[str, int]:
    """The roles that flags give, or gave when the model was fitted."""
    roles: dict[str, int] = {}
    for role in FLAGGED:
        if name := getattr(context.options, f"{role}_column") or context.fallback.columns.get(role):
            parts = name.split("+", 1) if role == "site" and position(table.header, name) is None else [name]
            columns = [n for part in parts if (n := position(table.header, form.plain_name(part))) is not None]
            if len(columns) == len(parts):
                roles |= dict(zip((role, "site_part"), columns, strict=False))
                context.settled.setdefault("columns", {})[role] = name
    if "speed" in roles and kind_of(table.header[roles["speed"]]) == "travel_time":
        roles["travel_time"] = roles.pop("speed")
    return roles


def _settle_site(sheet: Sheet, flagged: bool) -> None:
    """A column `id` that counts the rows names no site. A name serves where there is no id, or a place's id."""
    table, roles = sheet.table, sheet.roles
    if "time" in roles and roles.get("site", -1) == roles.get("case"):
        ids, times = table.sample(roles["site"]), table.sample(roles["time"])
        if len(set(ids)) == len(ids) > 2 and 2 * len(set(times)) > len(times) and all(map(str.isdigit, ids)):
            del roles["site"]
    named = [n for n in sheet.others() if stem(table.header[n]) in ROLES["site"] and n != roles.get("case")]
    sensors = [
        n
        for n in named
        if says(table.header[n], "sensor|detector") and all(len(c.removesuffix(".0")) < 3 for c in table.sample(n))
    ]
    if len(named) == 2 and len(sensors) == 1 and "lane" not in roles and not flagged:  # numbered within their station
        roles |= {"lane": sensors[0], "site": next(n for n in named if n not in sensors)}
    places = [column for column in sheet.others(*roles) if sheet.kinds[column] == "place"]
    if "site" not in roles and "name" in roles:
        roles["site"] = roles.pop("name")
    elif "site" not in roles and len(places) == 1 and not any("." in cell for cell in table.sample(places[0])[:9]):
        roles["site"] = places[0]


def _numeric(table: Table, columns: list[int]) -> list[int]:
    return [n for n in columns if not table.sample(n) or any(map(is_number, table.sample(n)[:10]))]


def _settle_surface(sheet: Sheet, flagged: bool, context: Context) -> None:
    """The state is in the column that a flag names, or that is named for it. Words are preferred to codes."""
    table, roles, options = sheet.table, sheet.roles, context.options
    mapped = options.class_map or options.surface_codes
    if "label" in roles and (flagged or "surface" not in roles):
        is_named = "speed" not in roles and re.search(_SURFACE, stem(table.header[roles["label"]]))
        is_state = mapped or is_named or share_of_states(table.sample(roles["label"])) > 0
        if options.task == "surface" or (is_state and not options.task):
            roles["surface"] = roles.pop("label")
    coded = "surface" in roles and not mapped and any(map(is_number, table.sample(roles["surface"])[:10]))
    lacking = "surface" not in roles and ("speed" not in roles or options.task == "surface")
    if flagged or not (coded or lacking):
        return
    known = () if coded else context.fallback.discrete_fields
    names = {
        n: stem(table.header[n])
        for n in sheet.others(*roles.keys() - {"text"})[:50]
        if words(table.header[n]) not in known
    }
    named = [n for n, name in names.items() if re.search(_SURFACE, name)]
    vague = [n for n, name in names.items() if re.search("surf|stat(e|us)$|condition$|zustand$|^desc", name)]
    if found := [n for n in named + vague if holds_states(table.sample(n))] or (named if lacking else []):
        roles["surface"] = found[0]


def _settle_speed(sheet: Sheet) -> None:
    """With no column called just `speed`: the only one that is named for a speed, has its unit, or is `value`."""
    header, rest = sheet.table.header, sheet.others(*sheet.roles)
    named = [n for n in rest if sheet.kinds[n] == "speed"]
    values = [n for n in rest if stem(header[n]) == "value"]
    if "site" in sheet.roles:
        found = named or values + [n for n in rest if speed_unit(header[n]) and not sheet.kinds[n]]
    else:
        found = [n for n in named if not qualifier(header[n])] or (values and _numeric(sheet.table, rest))
    plain = [n for n in found if not qualifier(header[n])]
    if len(found := plain or found) == 1:
        sheet.roles["speed"] = found[0]


def sheet_of(table: Table, form: Format, context: Context) -> Sheet:
    """Roles by flag, else by the flags that the model was fitted with, else by name."""
    found = (position(table.header, form.plain_name(name)) for name in context.given("ignore_columns"))
    ignored = frozenset(column for column in found if column is not None)
    kinds = [kind_of(name) for name in table.header]
    flagged = _flagged_roles(table, form, context)
    named = _named_roles(table, kinds, ignored)
    roles = {role: n for role, n in named.items() if n not in flagged.values() or role in ("surface", "direction")}
    sheet = Sheet(table, form, roles | flagged, ignored, kinds)
    settle_time(table, sheet.roles, "time" in flagged)
    _settle_site(sheet, "site" in flagged)
    if "time" in sheet.roles:
        _settle_surface(sheet, "label" in flagged, context)
    if "speed" not in sheet.roles and "travel_time" not in flagged:
        _settle_speed(sheet)
    elif "travel_time" in flagged:
        sheet.roles.pop("speed", None)
    return sheet


def check_flags(sheets: list[Sheet], context: Context) -> None:
    """Refuse a flag that names a column which no table has."""
    table, options = sheets[0].table, context.options
    flags = {f"--{role}-column": role for role in FLAGGED if role not in context.settled.get("columns", {})}
    absent = {flag: name for flag, role in flags.items() if (name := getattr(options, f"{role}_column"))}
    for name in options.ignore_columns:
        if all(position(sheet.table.header, sheet.format.plain_name(name)) is None for sheet in sheets):
            absent["--ignore-columns"] = name
    for flag, name in absent.items():
        raise RoadstateError(f"{table.name} has no column {name!r}. Give {flag} one of {some(table.header, 20)}.")


def task_of(sheet: Sheet, context: Context) -> str:
    """The task that a table's columns leave no doubt about."""
    roles, header = sheet.roles, sheet.table.header
    rest = sheet.others(*roles)[:50]
    if context.options.speed_column and {"speed", "travel_time"} & roles.keys():
        return "congestion"
    has_cases = "case" in roles and roles["case"] != roles.get("site")
    counts_steps = sheet.table.dates is None and "time" in roles and sheet.table.head[0][roles["time"]] in ("0", "1")
    if "label" in roles and (has_cases or counts_steps):
        return "series"
    if "time" not in roles:
        if "label" not in roles and len(rest) > 1 and all(is_date(header[n]) for n in rest[1:]):
            raise RoadstateError(
                f"{sheet.table.name} has times in its header. Turn it so that each time is a row, "
                "or give --task series."
            )
        is_reading = {"speed", "surface", "frame"} & roles.keys() and "label" not in roles
        if len(_numeric(sheet.table, rest)) > 5 or not is_reading:
            return "series"
    if "surface" in roles or "frame" in roles:
        return "surface"
    if "speed" in roles or ("travel_time" in roles and "label" not in roles):
        return "congestion"
    if "label" in roles and (roles.get("site") in (None, roles.get("case")) or len(rest) > 5):
        return "series"
    kinds = [sheet.kinds[column] for column in rest]
    if "speed" not in kinds and "weather" in kinds and ("site" in roles or 2 * kinds.count("weather") >= len(rest)):
        return "surface"
    if "speed" in kinds or roles.get("site") in (None, roles.get("case")):
        return "congestion"
    raise RoadstateError(
        f"{sheet.table.name} has neither a speed nor a surface column among {some(header)}. "
        "Name one with --speed-column or --label-column, or give --task."
    )

"""Which column plays which role in a table, and so which task the table is for."""

import re
from dataclasses import dataclass

from roadstate.data.ranges import range_of
from roadstate.data.readers.cells import is_blank, is_number
from roadstate.data.readers.context import Context, some
from roadstate.data.readers.formats import Format, recognise
from roadstate.data.readers.headers import ROLES, field_name, key, speed_unit, stem
from roadstate.data.readers.layout import is_date
from roadstate.data.readers.table import Table
from roadstate.data.readers.time_columns import TIME_ROLES, settle_time
from roadstate.data.surface_classes import MISSING, class_map, state_key
from roadstate.errors import RoadstateError

FLAGGED = ("time", "site", "speed", "label", "frame")
_ROW_NUMBERS = re.compile(r"|index|unnamed_\d+|row|no")


@dataclass(frozen=True)
class Sheet:
    """A table with its format and the position of each role's column."""

    table: Table
    format: Format
    roles: dict[str, int]
    ignored: frozenset[int]

    def others(self, *roles: str) -> list[int]:
        """The named columns that are neither ignored, nor row numbers, nor part of the time, nor in `roles`."""
        taken = self.ignored | {self.roles.get(role) for role in (*roles, *TIME_ROLES, "site_part")}
        header = self.table.header
        return [n for n, name in enumerate(header) if n not in taken and not _ROW_NUMBERS.fullmatch(key(name))]

    def lacks(self, what: str, flag: str) -> RoadstateError:
        """The error for a column that cannot be found."""
        table = self.table
        if not any(table.header):
            return RoadstateError(f"{table.name} has no header. Add a first row that names its columns.")
        return RoadstateError(f"{table.name} has no {what} column among {some(table.header)}. Name it with {flag}.")


def position(header: list[str], name: str) -> int | None:
    """Where the column that a user named is, in any letter case."""
    keys = [key(cell) for cell in header]
    return header.index(name) if name in header else keys.index(key(name)) if key(name) in keys else None


def _named_roles(table: Table, ignored: frozenset[int]) -> dict[str, int]:
    stems: dict[str, int] = {}
    for column, name in enumerate(table.header):
        if column not in ignored:
            stems.setdefault(stem(name), column)
    roles = {role: next((stems[name] for name in names if name in stems), -1) for role, names in ROLES.items()}
    return {role: column for role, column in roles.items() if column >= 0}


def _settle_site(table: Table, roles: dict[str, int]) -> None:
    """A column `id` that counts the rows names no site. A name serves where there is no id."""
    if "time" in roles and roles.get("site", -1) == roles.get("case"):
        ids, times = table.sample(roles["site"]), table.sample(roles["time"])
        if len(set(ids)) == len(ids) > 2 and 2 * len(set(times)) > len(times) and all(map(str.isdigit, ids)):
            del roles["site"]
    if "site" not in roles and "name" in roles:
        roles["site"] = roles.pop("name")


def _numeric(table: Table, columns: list[int]) -> list[int]:
    return [n for n in columns if not table.sample(n) or any(map(is_number, table.sample(n)[:10]))]


def _unnamed_speed(sheet: Sheet) -> list[int]:
    """The columns that may be the speed of a long table: one with a unit of speed, or one called `value`."""
    header, rest = sheet.table.header, sheet.others(*sheet.roles)
    values = [n for n in rest if stem(header[n]) == "value"]
    if "site" not in sheet.roles:
        return values if values and _numeric(sheet.table, rest) == values else []
    return values + [n for n in rest if speed_unit(header[n]) and not re.search("wind|gust|limit", key(header[n]))]


def sheet_of(table: Table, context: Context) -> Sheet:
    """Roles by flag, else by the flags that the model was fitted with, else by name."""
    form, table = recognise(table)
    found = (position(table.header, name) for name in context.given("ignore_columns"))
    ignored = frozenset(column for column in found if column is not None)
    roles = _named_roles(table, ignored)
    flagged = set()
    for role in FLAGGED:
        name = getattr(context.options, f"{role}_column") or context.fallback.columns.get(role)
        if not name:
            continue
        parts = name.split("+", 1) if role == "site" and position(table.header, name) is None else [name]
        columns = [n for part in parts if (n := position(table.header, form.rename.get(key(part), part))) is not None]
        if len(columns) == len(parts):
            roles = {other: n for other, n in roles.items() if n not in columns}
            roles |= dict(zip((role, "site_part"), columns, strict=False))
            context.settled.setdefault("columns", {})[role] = name
            flagged.add(role)
    settle_time(table, roles, "time" in flagged)
    _settle_site(table, roles)
    may_be_state = "label" in roles and "time" in roles and ("label" in flagged or "surface" not in roles)
    if may_be_state and _holds_states(table, roles["label"], context):
        roles["surface"] = roles.pop("label")
    if "time" in roles and not {"surface", "speed"} & roles.keys():
        roles |= _unnamed_surface(table, context)
    if "speed" not in roles and len(speeds := _unnamed_speed(Sheet(table, form, roles, ignored))) == 1:
        roles["speed"] = speeds[0]
    return Sheet(table, form, roles, ignored)


def _unnamed_surface(table: Table, context: Context) -> dict[str, int]:
    """A column such as `condition` is the surface if it holds nothing but its states."""
    for column, name in enumerate(table.header[:50]):
        if key(name) in ("condition", "status", "state") and key(name) not in context.fallback.discrete_fields:
            found = {state_key(cell) for cell in table.sample(column) if not is_blank(cell)}
            if found and found <= set(map(state_key, class_map())):
                return {"surface": column}
    return {}


def _holds_states(table: Table, column: int, context: Context) -> bool:
    states = {state_key(state) for state, name in class_map().items() if name != MISSING}
    options = context.options
    if options.task:
        return options.task == "surface"
    return bool(options.class_map or options.surface_codes or states & set(map(state_key, table.sample(column))))


def check_flags(sheets: list[Sheet], context: Context) -> None:
    """Refuse a flag that names a column which no table has."""
    table = sheets[0].table
    for role in FLAGGED:
        name = getattr(context.options, f"{role}_column")
        if name and role not in context.settled.get("columns", {}):
            raise RoadstateError(
                f"{table.name} has no column {name!r}. Give --{role}-column one of {some(table.header, 20)}."
            )
    for name in context.options.ignore_columns:
        if not any(position(sheet.table.header, name) is not None for sheet in sheets):
            raise RoadstateError(
                f"{table.name} has no column {name!r}. Give --ignore-columns any of {some(table.header, 20)}."
            )


def task_of(sheet: Sheet, context: Context) -> str:
    """The task that a table's columns leave no doubt about."""
    roles, header = sheet.roles, sheet.table.header
    if context.options.speed_column and "speed" in roles:
        return "congestion"
    rest = sheet.others(*roles)[:50]
    if "time" not in roles and "label" not in roles and len(rest) > 1 and all(is_date(header[n]) for n in rest[1:]):
        raise RoadstateError(
            f"{sheet.table.name} has times in its header. Turn it so that each time is a row, or give --task series."
        )
    if "time" not in roles and (len(_numeric(sheet.table, rest)) > 5 or not {"speed", "surface", "frame"} & set(roles)):
        return "series"
    if "surface" in roles or "frame" in roles or sheet.format.spare_surfaces:
        return "surface"
    if "speed" in roles:
        return "congestion"
    if "label" in roles and ("site" not in roles or len(rest) > 5):
        return "series"
    weather = sum(range_of(field_name(header[column])[0]) is not None for column in rest)
    if weather and ("site" in roles or 2 * weather >= len(rest)):
        return "surface"
    if "site" not in roles or roles["site"] == roles.get("case"):
        return "congestion"
    raise RoadstateError(
        f"{sheet.table.name} has neither a speed nor a surface column among {some(header)}. "
        "Name one with --speed-column or --label-column, or give --task."
    )

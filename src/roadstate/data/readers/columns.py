"""Which column plays which role in a table, and so which task the table is for."""

import re

from roadstate.data.readers.cells import is_number
from roadstate.data.readers.context import Context
from roadstate.data.readers.formats import Format
from roadstate.data.readers.headers import says, speed_unit, stem, words
from roadstate.data.readers.layout import is_date
from roadstate.data.readers.sheet import ROAD_FACTS, Sheet, position
from roadstate.data.readers.table import Table
from roadstate.data.readers.time_columns import settle_time
from roadstate.data.readers.vocabulary import ROLES, kind_of, names_a_surface, qualifier
from roadstate.data.surface_classes import holds_states, share_of_states
from roadstate.errors import RoadstateError, some

FLAGGED = ("time", "site", "lane", "speed", "label", "frame")
_BY_KIND = ("free_flow", "lane", "travel_time", "free_flow_time", *ROAD_FACTS)
_STATE = r"(stat(e|us)|cond(ition)?|zustand)(text|desc(ription)?|name|code)?\d*$"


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
    kind = kind_of(table.header[roles["speed"]]) if "speed" in roles else ""
    if kind in ("occupancy", "free_flow_time") or (kind == "flow" and not speed_unit(table.header[roles["speed"]])):
        raise RoadstateError(f"{table.header[roles['speed']]!r} is by its name no speed. If it is one, rename it.")
    if kind == "travel_time":
        roles["travel_time"] = roles.pop("speed")
    return roles


def _counts_rows(sheet: Sheet, column: int) -> bool:
    ids, times = sheet.table.sample(column), sheet.table.sample(sheet.roles["time"])
    return len(set(ids)) == len(ids) > 2 and 2 * len(set(times)) > len(times) and all(map(str.isdigit, ids))


def _numbers_sensors(table: Table, column: int) -> bool:
    """Whether a column holds numbers such as 1 and 2, which tell sensors apart only within their station."""
    is_short = all(len(cell.removesuffix(".0")) < 3 for cell in table.sample(column))
    return is_short and says(table.header[column], "sensor|detector")


def _settle_site(sheet: Sheet) -> None:
    """A column `id` that counts the rows names no site. A name serves where there is no id, or else a place's id."""
    table, roles = sheet.table, sheet.roles
    if "time" in roles and roles.get("site", -1) == roles.get("case") and _counts_rows(sheet, roles["site"]):
        del roles["site"]
    named = [n for n in sheet.others("case") if stem(table.header[n]) in ROLES["site"]]
    sensors = [n for n in named if _numbers_sensors(table, n)]
    if len(named) == 2 and len(sensors) == 1 and "lane" not in roles:
        named.remove(sensors[0])
        roles |= {"site": named[0], "lane": sensors[0]}
    if "site" in roles:
        return
    places = [n for n in sheet.others(*roles) if sheet.kinds[n] == "place"]
    is_long = "surface" in roles or len(table.header) == 3 or {"speed", "travel_time", "weather"} & {*sheet.kinds}
    if "name" in roles:
        roles["site"] = roles.pop("name")
    elif len(places) == 1 and is_long and not any(re.fullmatch(r"\d+\.\d*[1-9]", c) for c in table.sample(places[0])):
        roles["site"] = places[0]


def _numeric(table: Table, columns: list[int]) -> list[int]:
    return [n for n in columns if not table.sample(n) or any(map(is_number, table.sample(n)[:10]))]


def _is_named_for_a_state(name: str) -> bool:
    return names_a_surface(name) and re.search(_STATE, stem(name)) is not None


def _label_is_a_state(sheet: Sheet, context: Context) -> bool:
    options, column = context.options, sheet.roles["label"]
    if options.task:
        return options.task == "surface"
    is_named = "speed" not in sheet.roles and _is_named_for_a_state(sheet.table.header[column])
    return bool(is_named or options.class_map or options.surface_codes or share_of_states(sheet.table.sample(column)))


def _settle_surface(sheet: Sheet, context: Context) -> None:
    """Look further for the state, where no column has its plain name or that one holds codes. Words are preferred."""
    table, roles, options = sheet.table, sheet.roles, context.options
    columns = [n for n in sheet.others(*roles.keys() - {"text"})[:50] if sheet.kinds[n] != "weather"]
    if "surface" in roles:
        if options.class_map or options.surface_codes or not any(map(is_number, table.sample(roles["surface"])[:10])):
            return
    elif "speed" in roles and options.task != "surface":
        return
    else:
        columns = [n for n in columns if words(table.header[n]) not in context.fallback.discrete_fields]
    named = [n for n in columns if _is_named_for_a_state(table.header[n])]
    vague = [n for n in columns if names_a_surface(table.header[n]) or says(table.header[n], f"^{_STATE}|^desc.*")]
    if worded := [n for n in named + vague if holds_states(table.sample(n))]:
        roles["surface"] = worded[0]
    elif named:
        roles.setdefault("surface", named[0])


def _settle_speed(sheet: Sheet) -> None:
    """With no column called just `speed`: the only one that is named for a speed, has its unit, or is `value`."""
    header, rest = sheet.table.header, sheet.others(*sheet.roles)
    named = [n for n in rest if sheet.kinds[n] == "speed"]
    values = [n for n in rest if stem(header[n]) == "value"]
    found = [n for n in named if not qualifier(header[n])]
    if not found and "site" in sheet.roles:
        found = named or values + [n for n in rest if speed_unit(header[n]) and not sheet.kinds[n]]
    elif not found and values:
        found = _numeric(sheet.table, rest)
    if len(found) == 1:
        sheet.roles["speed"] = found[0]


def sheet_of(table: Table, form: Format, context: Context) -> Sheet:
    """Roles by flag, else by the flags that the model was fitted with, else by name."""
    found = (position(table.header, form.plain_name(name)) for name in context.given("ignore_columns"))
    ignored = frozenset(column for column in found if column is not None)
    kinds = [kind_of(name) for name in table.header]
    flagged = _flagged_roles(table, form, context)
    named = _named_roles(table, kinds, ignored)
    roles = {role: n for role, n in named.items() if n not in flagged.values() or role == "direction"} | flagged
    sheet = Sheet(table, form, roles, ignored, kinds)
    settle_time(table, roles, "time" in flagged)
    if "site" not in flagged:
        _settle_site(sheet)
    if context.options.task == "congestion":
        roles.pop("surface", None)
    elif "time" in roles:
        may_be_state = "label" in flagged or ("label" in roles and "surface" not in roles)
        if may_be_state and (roles["label"] == named.get("surface") or _label_is_a_state(sheet, context)):
            roles["surface"] = roles.pop("label")
        if "label" not in flagged:
            _settle_surface(sheet, context)
    if "travel_time" in flagged:
        roles.pop("speed", None)
    elif "speed" not in roles:
        _settle_speed(sheet)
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

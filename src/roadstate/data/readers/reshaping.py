"""Tables in other shapes, turned into the plain one: a row for each time and site, a column for each quantity."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.readers import cells
from roadstate.data.readers.clock import DAY
from roadstate.data.readers.columns import sheet_of
from roadstate.data.readers.context import Context
from roadstate.data.readers.dates import flag_time
from roadstate.data.readers.formats import recognise
from roadstate.data.readers.headers import key, says, speed_unit, stem, without_speed_unit
from roadstate.data.readers.sheet import Sheet
from roadstate.data.readers.table import Table
from roadstate.data.readers.vocabulary import HOURLY, KNOWN, LANE, ROLES, kind_of, qualifier
from roadstate.data.types import UNUSED
from roadstate.errors import Question

_VALUE = r"(sensor|metric|obs|measured)?(value|val|wert|valeur)|reading"
_PARAMETER = r"(parameter|param|variable|element|quantity|measure|metric|obstype|field)(name|id|code)?"
_NAMED_LANE = rf"(left|right|middle|cent(er|re)|fast|slow|inner|outer)_{LANE}"
_QUANTITIES = ("speed", "flow", "occupancy", "weather")


def _numbered(columns: list[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([column.alias(str(n)) for n, column in enumerate(columns)])


def _first_row_is_ids(table: Table) -> bool:
    """Whether a bare matrix begins with a row of distinct whole numbers that are unlike the rest."""
    filled = [column for column in range(len(table.header)) if table.head[0][column]]
    if not filled:
        return False
    top, *below = cells.number_block(pl.DataFrame(table.head[:20], orient="row")[:, filled], table.decimal)[0]
    if not below or len(top) < 2 or len(set(top)) < len(top) or (top % 1 != 0).any():
        return False
    return top.min() > max(10 * np.nanmax(below, initial=0), 999)


def _with_times(table: Table, context: Context) -> Table:
    """A matrix whose rows are even steps from --start. Each file goes on where the one before ended."""
    options = context.options
    if not (options.start and options.step_min):
        doubt = f"{table.name} has no times. If its rows are even steps, say when they begin and how long they are."
        raise Question(doubt, f"--start {options.start or '2024-01-01T00:00'} --step-min {options.step_min or 5:g}")
    start, step = flag_time(options.start, "--start", context)[0], round(60 * options.step_min)
    skip = int(not any(table.header) and _first_row_is_ids(table))
    names = [name.removesuffix(".0") for name in table.head[0]] if skip else table.header
    names = names if any(names) else [str(column) for column in range(len(names))]
    frame = pl.concat(batch[:, : len(names)] for batch in table.batches()).slice(skip)
    steps = context.steps_counted + np.arange(frame.height) // (table.rows_per_step or 1)
    context.steps_counted = int(steps[-1]) + 1
    days, seconds = np.divmod(start % DAY + step * steps, DAY)
    first_day = np.datetime64(start // DAY, "D")
    dates = np.busday_offset(first_day, days, "forward", "1111100" if options.weekdays_only else "1111111")
    times = pl.Series(dates.astype("M8[ms]") + seconds.astype("m8[s]"))
    return Table.of(_numbered([times, *frame]).lazy(), ["time", *names], table.path, table.decimal)


def _names_quantities(names: set[str]) -> bool:
    return 0 < len(names) <= 2 * sum(kind_of(name) in _QUANTITIES for name in names)


def _by_parameter(table: Table, context: Context) -> Table:
    """A table with one `value` a row, beside the name of what was measured, gets a column for each name."""
    stems = [stem(name) for name in table.header[:50]]
    values = [n for n, name in enumerate(stems) if re.fullmatch(_VALUE, name)]
    if len(values) != 1:
        return table
    named = [n for n, name in enumerate(stems) if re.fullmatch(_PARAMETER, name)]
    unclaimed = [n for n, name in enumerate(stems) if name not in KNOWN - {"sensor", "name"} and n not in values]
    named += [n for n in unclaimed if _names_quantities({*table.sample(n)})]
    if not named or (len(table.header) < 4 and stems[named[0]] in KNOWN):
        return table
    column, unit = named[0], next((n for n, name in enumerate(stems) if name in ROLES["unit"]), None)

    def parameters(batch: pl.DataFrame) -> pl.Series:
        names = cells.text(batch.to_series(column))
        return names if unit is None else names + (" (" + cells.text(batch.to_series(unit)) + ")").fill_null("")

    found = sorted({name for batch in table.batches() for name in parameters(batch).drop_nulls().unique()})
    if len(found) < 2 and not _names_quantities(set(found)):
        return table
    limits.FIELDS.check(len(found), table.name)
    kept = [n for n, name in enumerate(table.header) if n not in (column, values[0], unit)]
    context.columns |= {table.header[n]: "parted into columns" for n in (column, values[0], unit) if n is not None}

    def spread(batch: pl.DataFrame) -> pl.DataFrame:
        names, amounts = parameters(batch), batch.to_series(values[0])
        own = pl.select(pl.when(names == name).then(amounts).alias(name) for name in found)
        return _numbered([*(batch.to_series(n) for n in kept), *own])

    return table.reshaped([table.header[n] for n in kept] + found, spread)


def _by_part(sheet: Sheet, context: Context) -> Table | None:
    """Columns such as `Lane 1 Speed` and `Lane 1 Flow`, or `north_speed` and `north_flow`, become rows."""
    header = sheet.table.header
    groups: dict[str, dict[str, int]] = defaultdict(dict)
    for column in sheet.others(*sheet.roles):
        if sheet.kinds[column] in ("speed", "flow", "occupancy"):
            groups[qualifier(header[column])].setdefault(sheet.kinds[column], column)
    groups = {part: columns for part, columns in groups.items() if "speed" in columns}
    # A bare number is a lane beside a site column, and else a site.
    lane = rf"({LANE}_?|l)?\d+" if "site" in sheet.roles else rf"{LANE}_?\d+"
    are_lanes = all(re.fullmatch(f"{lane}|{_NAMED_LANE}", part) for part in groups)
    speeds = [header[columns["speed"]] for columns in groups.values()]
    if len(set(map(speed_unit, speeds))) != 1:
        return None
    if "site" in sheet.roles and not are_lanes:
        if not all(says(part, r"[nsew]b?|(north|south|east|west|in|out)(bound)?|dir\w*") for part in groups):
            raise Question(f"{sheet.table.name} has several speeds.", *(f"--speed-column {key(n)}" for n in speeds))
        part_name, parts = "direction", list(groups)
    elif are_lanes:
        part_name, parts = "lane", list(groups)
    elif any(len(columns) > 1 for columns in groups.values()):
        part_name, parts = "site", [without_speed_unit(name) for name in speeds]
    else:
        return None
    taken = {column: kind for columns in groups.values() for kind, column in columns.items()}
    context.columns |= {header[column]: f"{kind} of one {part_name}" for column, kind in taken.items()}
    kinds = [kind for kind in ("speed", "flow", "occupancy") if kind in taken.values()]
    hourly = any(says(header[column], HOURLY) for column, kind in taken.items() if kind == "flow")
    names = {"speed": f"speed {speed_unit(speeds[0]) or ''}".strip(), "flow": "flow (veh/h)" if hourly else "flow"}
    # A total beside the lanes would count once for each of them.
    kept = [n for n in range(len(header)) if n not in taken and sheet.kinds[n] != "flow"]
    context.columns |= {header[n]: UNUSED + "no speed goes with it" for n in {*range(len(header))} - {*kept, *taken}}

    def stack(batch: pl.DataFrame) -> pl.DataFrame:
        blank = pl.repeat(None, batch.height, dtype=pl.String, eager=True)
        pieces = []
        for part, columns in zip(parts, groups.values(), strict=True):
            own = [batch.to_series(columns[kind]).cast(pl.String) if kind in columns else blank for kind in kinds]
            pieces.append(_numbered([*(batch.to_series(n) for n in kept), blank.fill_null(part), *own]))
        return pl.concat(pieces)

    return sheet.table.reshaped([header[n] for n in kept] + [part_name] + [names.get(k, k) for k in kinds], stack)


def plain_sheet(table: Table, context: Context) -> Sheet:
    """A table's sheet, in the plain shape."""
    table, form = recognise(table)
    sheet = sheet_of(table, form, context)
    if "time" not in sheet.roles and not sheet.lists_sites:
        is_matrix = not any(table.header) and len(table.head) > 50 and _first_row_is_ids(table)
        if table.rows_per_step or context.options.start or (is_matrix and context.options.task != "series"):
            sheet = sheet_of(_with_times(table, context), replace(form, clock_changes=False), context)
    elif not context.options.speed_column and (spread := _by_parameter(table, context)) is not table:
        sheet = sheet_of(spread, form, context)
    is_open = "time" in sheet.roles and not {"speed", "surface", "label"} & sheet.roles.keys()
    if is_open and context.options.task in (None, "congestion") and (stacked := _by_part(sheet, context)):
        return sheet_of(stacked, form, context)
    return sheet

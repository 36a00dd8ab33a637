"""Tables of speeds or travel times, as one array of times by sites in mph, with the channels beside them."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from roadstate.data.readers import cells
from roadstate.data.readers.combining import MEAN, rule_for
from roadstate.data.readers.context import TOO_OLD, Context
from roadstate.data.readers.disputes import check_disputes
from roadstate.data.readers.fields import Fields
from roadstate.data.readers.headers import MPH_IN, SECONDS_PER, key, says, scale
from roadstate.data.readers.measured import MARKS, filled_in
from roadstate.data.readers.rows import Placed, Rows
from roadstate.data.readers.sheet import FACTS, ROAD_FACTS, Sheet
from roadstate.data.readers.sites import SiteFacts, describe_sites
from roadstate.data.readers.speed_units import Cleaner
from roadstate.data.readers.vocabulary import qualifier
from roadstate.data.readers.wide_speeds import read_wide
from roadstate.data.types import UNUSED, TimeTable
from roadstate.errors import Question, RoadstateError
from roadstate.progress import progress

NOMINAL_MPH = 65.0
"""The free-flow speed of a section of which only the travel times are known."""
_ROLES = ("site", "site_part", "lane", "speed", "unit", *FACTS, *ROAD_FACTS)
_NO_CHANNELS = {
    "it restates the speed": ("speed", "other_speed", "other_time", "travel_time", "free_flow_time", "free_flow"),
    "it rates the data, not the road": ("quality",),
    "it is an id": ("id", "place"),
    "it is part of the date, or a total": ("calendar",),
    "it counts some of the traffic only": ("flow", "occupancy"),
}


def _channel_columns(sheet: Sheet, kind: str) -> list[int]:
    """The column with the whole road's flow or occupancy. With no total, the counts of cars and of the rest."""
    header = sheet.table.header
    columns = [n for n in sheet.others(*sheet.roles) if sheet.kinds[n] == kind]
    whole = [n for n in columns if not qualifier(header[n])]
    by_class = kind == "flow" and any(says(header[n], "normal|cars?|light|short|pkw") for n in columns)
    return whole[:1] or (columns if by_class and len(columns) > 1 else [])


def _field_columns(sheet: Sheet, context: Context) -> list[int]:
    """The columns that may be channels. The rest are given the reason why they are not."""
    found = []
    for column in sheet.others(*_ROLES):
        name, kind = sheet.table.header[column], sheet.kinds[column]
        why = next((why for why, kinds in _NO_CHANNELS.items() if kind in kinds), None)
        if kind in MARKS:
            context.columns[name] = "whether the speed was measured"
        elif why or column in (sheet.roles.get("label"), sheet.roles.get("case")):
            context.columns[name] = UNUSED + (why or "it is a label or an id")
        else:
            found.append(column)
    return found


def _from_travel_times(sheet: Sheet, batch: pl.DataFrame, listed: SiteFacts, rows: Rows) -> np.ndarray:
    """[n] mph: each section's length over its travel time. With no lengths, the share of the free-flow speed."""
    context, header = rows.context, sheet.table.header

    def seconds(role: str) -> np.ndarray:
        context.columns[header[sheet.roles[role]]] = role.replace("_", " ")
        times = cells.numbers(batch.to_series(sheet.roles[role]), sheet.table.decimal)[0]
        return np.where(times == 0, -1, times) * (scale(header[sheet.roles[role]], SECONDS_PER) or 1)

    if len(several := [n for n in sheet.others() if sheet.kinds[n] == "travel_time"]) > 1 and not context.settled.get(
        "columns", {}
    ).get("speed"):
        raise Question(
            f"{sheet.table.name} has several travel times.", *(f"--speed-column {key(header[n])}" for n in several)
        )
    sites = cells.Coded.of(sheet.site_cells(batch))
    known = {site: (rows.facts.of(site) | listed.of(site)).get("length_km", np.nan) for site in sites.names}
    km = sites.spread(np.array(list(known.values()), float), np.nan)
    if scale(header[sheet.roles["travel_time"]], SECONDS_PER) and not np.isnan(km).all():
        context.note("Speeds are the sections' lengths over their travel times.")
        context.leave_out("no length", lengthless := np.count_nonzero(np.isnan(km) & (seconds("travel_time") > 0)))
        context.readings_in += lengthless
        return (3600 * km / MPH_IN["kmh"] / seconds("travel_time")).round(9)
    if "free_flow_time" not in sheet.roles:
        doubt = f"{sheet.table.name} has travel times and no speeds. They need a unit, as in travel_time_s, and "
        raise Question(doubt + "each site's length_km.", "--sites FILE")
    context.nominal_mph = context.options.free_flow_mph or NOMINAL_MPH
    context.note(f"With no lengths, a speed is {context.nominal_mph:g} mph times free-flow time over travel time.")
    travel_s = seconds("travel_time")
    # A code for "missing", such as -1, stays one value and does not become a different speed at every section.
    return np.where(travel_s < 0, -1, context.nominal_mph * np.abs(seconds("free_flow_time")) / travel_s).round(9)


def _sum(sheet: Sheet, batch: pl.DataFrame, columns: list[int]) -> np.ndarray:
    """[n] the sum of some columns, in which a negative number is missing."""
    if not columns:
        return np.broadcast_to(np.float32(np.nan), batch.height)
    values = cells.number_block(batch[:, columns], sheet.table.decimal)[0]
    return np.where(values < 0, np.nan, values).sum(axis=1).astype(np.float32)


def _no_vehicle(speed: np.ndarray, flow: np.ndarray, placed: Placed) -> np.ndarray:
    """[n] the speeds of no vehicle. A site whose speeds change while its flow is always 0 just has no counter."""
    rows = pl.DataFrame({"site": placed.sites.codes, "speed": speed, "flow": flow}, nan_to_null=True)
    counts = (pl.col("flow").max() > 0) | (pl.col("speed").min() == pl.col("speed").max())
    empty = (pl.col("flow") == 0) & (pl.col("speed") > 0) & counts.over("site")
    return rows.select(empty.fill_null(False)).to_series().to_numpy()


def _batch_speeds(sheet: Sheet, batch: pl.DataFrame, rows: Rows, cleaner: Cleaner, listed: SiteFacts) -> np.ndarray:
    """[n] mph. A table of counts or weather beside the speeds has none."""
    if "speed" in sheet.roles:
        values, words = cells.numbers(batch.to_series(sheet.roles["speed"]), sheet.table.decimal)
        cleaner.count_words(0 if words is None else words.count())
        return cleaner.mph(values[:, None], [cleaner.unit(sheet, sheet.roles["speed"])], sheet, batch)[:, 0]
    if "travel_time" in sheet.roles:
        return cleaner.mph(_from_travel_times(sheet, batch, listed, rows)[:, None], ["mph"], sheet, batch)[:, 0]
    if sheet.completes_speeds:
        return np.full(batch.height, np.nan)
    raise sheet.lacks("speed", "--speed-column")


def _read_long(
    sheets: list[Sheet], rows: Rows, fields: Fields, cleaner: Cleaner, listed: SiteFacts
) -> tuple[Placed, dict[str, np.ndarray]]:
    """The rows' places, and [T, S] for `speed` and for any `flow` and `occupancy`."""
    context = rows.context
    parts: dict[str, list[np.ndarray]] = defaultdict(list)
    rules = {}
    for sheet in progress(sheets, "reading", unit="file", disable=len(sheets) < 2):
        sheet.account(_ROLES, context)
        further = fields.choose(sheet, _field_columns(sheet, context))
        channels = {kind: _channel_columns(sheet, kind) for kind in ("flow", "occupancy")}
        for kind, columns in channels.items():
            context.columns |= {sheet.table.header[column]: kind for column in columns}
            if columns:
                rules[kind] = rule_for(sheet.table.header[columns[0]])
        for batch in sheet.table.batches():
            fields.add(sheet, further, batch, rows.count)
            rows.add(sheet, batch)
            speed = _batch_speeds(sheet, batch, rows, cleaner, listed)
            made_up = np.zeros(batch.height, bool)
            for name, where in filled_in(sheet, batch).items():
                cleaner.blank(speed, f"not measured, by {name}", where)
                made_up |= where
            parts["speed"].append(speed)
            for kind, columns in channels.items():
                sums = _sum(sheet, batch, columns)
                parts[kind].append(np.where(made_up, np.nan, sums) if columns else sums)
    beside = {kind: np.concatenate(parts.pop(kind)) for kind in rules if parts}
    speed = np.concatenate(parts.pop("speed", [np.zeros(0)]))
    if sheets[0].format.drop_silent_sites:
        rows.wanted = ~np.isnan(speed)
    placed = rows.place()
    if "flow" in beside:
        cleaner.blank(speed, "no vehicle", _no_vehicle(speed, beside["flow"], placed))
    meeting = placed.meeting()
    gridded = {"speed": meeting.combine(speed, MEAN, weights=beside.get("flow"))}
    placed.count(~np.isnan(speed), meeting.used, context)
    check_disputes(sheets, placed, meeting.disputed, context)
    return placed, gridded | {name: meeting.combine(beside[name], rule) for name, rule in rules.items()}


def read_speeds(sheets: list[Sheet], listed: SiteFacts, context: Context) -> TimeTable:
    """Grid the speeds of all sheets. Readings that share a step and a site give their mean, weighed by flow."""
    rows, fields = Rows(context), Fields(context)
    cleaner = Cleaner(context, context.options.free_flow_unit or listed.free_flow_unit)
    is_long = any({"speed", "travel_time"} & sheet.roles.keys() for sheet in sheets)
    if is_long:
        placed, channels = _read_long(sheets, rows, fields, cleaner, listed)
        ids, speed = placed.sites.names.to_list(), channels.pop("speed")
    else:
        (placed, ids, speed), channels = read_wide(sheets, rows, fields, cleaner), {}
    # Outside a model's look-back, or in one part of a feed, there may well be no reading that counts.
    faults = context.left_out["text in place of a speed"] + context.left_out["speed out of range"]
    is_excused = context.left_out[TOO_OLD] or (context.part and not 0 < faults == context.readings_in)
    if not ids or not (context.readings_used or is_excused):
        causes = ", ".join(f"{count:,} × {cause}" for cause, count in context.left_out.items()) or "every cell is empty"
        raise RoadstateError(f"{context.about.name} has no usable speed ({causes}). Check --speed-column and --unit.")
    numbers, categories = fields.finish(placed.meeting(), np.zeros(rows.count, bool)) if fields.headers else ({}, {})
    for name, values in (numbers | {name: one.codes for name, one in categories.items()}).items():
        fitted = name in context.fallback.continuous_fields + context.fallback.discrete_fields
        known = np.where(values < 0, np.nan, values) if name in categories else values
        if not fitted and not (np.fmax.reduce(known) > np.fmin.reduce(known)).any():
            fields.leave_unused(name, "it never changes")
            (numbers if name in numbers else categories).pop(name)
    numbers = channels | {name: np.broadcast_to(values, speed.shape) for name, values in numbers.items()}
    categories = {name: replace(one, codes=np.broadcast_to(one.codes, speed.shape)) for name, one in categories.items()}
    context.settled |= {"continuous_fields": tuple(numbers), "discrete_fields": tuple(categories)}
    sites = describe_sites(ids, rows.facts, listed, cleaner.settle(speed), context)
    shape = "long speed table" if is_long else "wide speed table"
    about = context.finish(sheet.format.name.replace("plain table", shape) for sheet in sheets)
    return TimeTable.of_speeds(speed, numbers, about=about, sites=sites, categories=categories, **placed.timing)

"""Tables of speeds or travel times, as one array of times by sites in mph, with the channels beside them."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.readers import cells
from roadstate.data.readers.combining import MEAN, rule_for
from roadstate.data.readers.context import TOO_OLD, Context
from roadstate.data.readers.disputes import check_disputes
from roadstate.data.readers.fields import Fields
from roadstate.data.readers.headers import says
from roadstate.data.readers.measured import MARKS, filled_in
from roadstate.data.readers.rows import Placed, Rows, Speeds
from roadstate.data.readers.sheet import FACTS, ROAD_FACTS, Sheet
from roadstate.data.readers.sites import SiteFacts, describe_sites
from roadstate.data.readers.speed_units import Cleaner
from roadstate.data.readers.travel_times import travel_speeds
from roadstate.data.readers.vocabulary import qualifier
from roadstate.data.readers.wide_speeds import read_wide
from roadstate.data.types import UNUSED, Category, TimeTable
from roadstate.errors import RoadstateError
from roadstate.progress import progress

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


def _batch_speeds(sheet: Sheet, batch: pl.DataFrame, cleaner: Cleaner, listed: SiteFacts) -> np.ndarray:
    """[n] mph. A table of counts or weather beside the speeds has none."""
    if "speed" in sheet.roles:
        values, words = cells.numbers(batch.to_series(sheet.roles["speed"]), sheet.table.decimal)
        cleaner.context.turn_away("text in place of a speed", 0 if words is None else words.count())
        return cleaner.mph(values[:, None], [cleaner.unit(sheet, sheet.roles["speed"])], sheet, batch)[:, 0]
    if "travel_time" in sheet.roles:
        return cleaner.mph(travel_speeds(sheet, batch, listed, cleaner.context)[:, None], ["mph"], sheet, batch)[:, 0]
    if sheet.completes_speeds:
        return np.full(batch.height, np.nan)
    raise sheet.lacks("speed", "--speed-column")


def _read_long(sheets: list[Sheet], rows: Rows, fields: Fields, cleaner: Cleaner, listed: SiteFacts) -> Speeds:
    """The speeds of a row for each site and time, with any `flow` and `occupancy`."""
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
            speed = _batch_speeds(sheet, batch, cleaner, listed)
            made_up = np.zeros(batch.height, bool)
            for name, where in filled_in(sheet, batch).items():
                cleaner.blank(speed, f"not measured, by {name}", where)
                made_up |= where
            parts["zeros"].append(cleaner.take_zeros(speed, sheet))
            parts["speed"].append(speed)
            for kind, columns in channels.items():
                sums = _sum(sheet, batch, columns)
                parts[kind].append(np.where(made_up, np.nan, sums) if columns else sums)
    beside = {kind: np.concatenate(parts.pop(kind)) for kind in rules if parts}
    speed = np.concatenate(parts.pop("speed", [np.zeros(0)]))
    if sheets[0].format.drop_silent_sites:
        rows.wanted = ~np.isnan(speed)
    placed = rows.place()
    zeros = np.concatenate(parts.pop("zeros"))
    if "flow" in beside:
        zeros &= beside["flow"] != 0
        cleaner.blank(speed, "no vehicle", _no_vehicle(speed, beside["flow"], placed))
    meeting = placed.meeting()
    mph = meeting.combine(speed, MEAN, weights=beside.get("flow"))
    placed.count(~np.isnan(speed), meeting.used, context)
    check_disputes(sheets, placed, meeting.disputed, context)
    gridded = {name: meeting.combine(beside[name], rule) for name, rule in rules.items()}
    return Speeds(placed, placed.sites.names.to_list(), mph, placed.mark(np.flatnonzero(zeros)), gridded)


def _further_channels(fields: Fields, speeds: Speeds) -> tuple[dict[str, np.ndarray], dict[str, Category]]:
    """The fields that change over time, or that the model has. Those of a wide table hold for all its sites."""
    fitted = fields.context.fallback.continuous_fields + fields.context.fallback.discrete_fields
    shape = speeds.mph.shape
    if not fields.headers or speeds.mph.size * len(fields.headers) > limits.GRID.most:
        for name in fields.headers:
            fields.leave_unused(name, "the grid would be too large")
        return {}, {}

    def is_kept(name: str, values: np.ndarray) -> bool:
        if name in fitted or (np.fmax.reduce(values) > np.fmin.reduce(values)).any():
            return True
        fields.leave_unused(name, "it never changes")
        return False

    numbers, categories = fields.finish(speeds.placed.meeting(), np.zeros(len(speeds.placed.steps), bool))
    numbers = {name: np.broadcast_to(values, shape) for name, values in numbers.items() if is_kept(name, values)}
    return numbers, {
        name: replace(category, codes=np.broadcast_to(category.codes, shape))
        for name, category in categories.items()
        if is_kept(name, np.where(category.codes < 0, np.nan, category.codes))
    }


def _check_usable(context: Context) -> None:
    """Within a model's look-back, or in one part of a feed, there may well be no reading. Else that is a fault."""
    faults = context.left_out["text in place of a speed"] + context.left_out["speed out of range"]
    is_excused = context.left_out[TOO_OLD] or (context.part and not 0 < faults == context.readings_in)
    if not (context.readings_used or is_excused):
        causes = ", ".join(f"{count:,} × {cause}" for cause, count in context.left_out.items()) or "every cell is empty"
        raise RoadstateError(f"{context.about.name} has no usable speed ({causes}). Check --speed-column and --unit.")


def read_speeds(sheets: list[Sheet], listed: SiteFacts, context: Context) -> TimeTable:
    """Grid the speeds of all sheets. Readings that share a step and a site give their mean, weighed by flow."""
    rows, fields = Rows(context), Fields(context, optional=True)
    cleaner = Cleaner(context, context.options.free_flow_unit or listed.free_flow_unit)
    is_long = any({"speed", "travel_time"} & sheet.roles.keys() for sheet in sheets)
    speeds = _read_long(sheets, rows, fields, cleaner, listed) if is_long else read_wide(sheets, rows, fields, cleaner)
    _check_usable(context)
    numbers, categories = _further_channels(fields, speeds)
    numbers = speeds.channels | numbers
    context.settled |= {"continuous_fields": tuple(numbers), "discrete_fields": tuple(categories)}
    zeros = speeds.zeros & np.isnan(speeds.mph)
    shape = "long speed table" if is_long else "wide speed table"
    return TimeTable.of_speeds(
        speeds.mph,
        numbers,
        categories=categories,
        zeros=zeros if zeros.any() else None,
        sites=describe_sites(speeds.ids, rows.facts, listed, cleaner.settle(speeds.mph), context),
        about=context.finish(sheet.format.name.replace("plain table", shape) for sheet in sheets),
        **speeds.placed.timing,
    )

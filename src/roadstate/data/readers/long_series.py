"""Series with a row for each step and a column for each channel. An id or a file makes a case."""

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.readers import cells
from roadstate.data.readers.context import Context
from roadstate.data.readers.dates import parse_times
from roadstate.data.readers.headers import stem
from roadstate.data.readers.series import Cases, as_float32, numbered, split_part, value_columns
from roadstate.data.readers.sheet import Sheet
from roadstate.errors import Question, RoadstateError

_STEPS = ("step", "t", "timestep", "timeindex", "timepoint", "tick")
_QUANTITIES = ("flow", "occupancy", "speed", "weather")
MOST_NAMED_CHANNELS = 20


def _step_column(sheet: Sheet) -> int | None:
    named = (column for column, name in enumerate(sheet.table.header[:50]) if stem(name) in (*_STEPS, "hour", "minute"))
    return sheet.roles.get("time", next(named, None))


def _id_column(sheet: Sheet) -> int | None:
    """A column named for a case, a site or any id; or else the first, if it stands before the steps."""
    columns = sheet.others("label")
    found = [sheet.roles[role] for role in ("case", "site") if role in sheet.roles]
    found += [column for column in columns if sheet.kinds[column] == "id"]
    found += [column for column in columns[:1] if column < (_step_column(sheet) or 0) and not sheet.kinds[column]]
    return found[0] if found else None


def _shape_by_ids(sheet: Sheet, ids: int, counts_steps: bool) -> str | None:
    """None, if the ids do not repeat."""
    rows = next(sheet.table.batches())
    cases = rows.to_series(ids).n_unique()
    if 2 * cases > rows.height:
        return None
    if counts_steps:
        return "id"
    if "label" in sheet.roles and rows[:, [ids, sheet.roles["label"]]].n_unique() > cases:
        return "row"
    if _step_column(sheet) is None:
        doubt = f"{sheet.table.name} repeats its ids. Its rows may be the steps of each id's series, or a series each."
        raise Question(doubt, "--cases id", "--cases row")
    return "id"


def _shape_by_files(sheets: list[Sheet], is_named: bool) -> str:
    """Files of one class each hold a case each, or a case in each row. `is_named` if no column is like t0, t1."""
    sheet = sheets[0]
    labels = [{*one.table.sample(one.roles["label"])} if "label" in one.roles else {one.table.folder} for one in sheets]
    classes = set().union(*labels)
    if len(classes) < 2 or any(len(found) > 1 for found in labels) or len(sheet.table.head) < 2:
        return "row"
    if is_named and (_step_column(sheet) is not None or any(kind in _QUANTITIES for kind in sheet.kinds)):
        return "file"
    if "label" in sheet.roles and len(classes) < len(sheets) and not split_part(sheet.table.name):
        raise Question("Each file has one label, and may be one series or many.", "--cases file", "--cases row")
    return "row"


def case_shape(sheets: list[Sheet], context: Context) -> str:
    """What makes one case: a `row`, an `id` or a `file`."""
    sheet, header = sheets[0], sheets[0].table.header
    if context.options.cases or context.fallback.series_length or not any(header):
        return context.options.cases or context.fallback.cases or "row"
    ids, steps = _id_column(sheet), _step_column(sheet)
    names = [header[n] for n in sheet.others("label", "text") if n not in (ids, steps)]
    is_named = len(names) <= MOST_NAMED_CHANNELS and not numbered(names)
    counts_steps = steps is not None and (stem(header[steps]) in _STEPS or is_named) and sheet.table.dates is None
    if ids is not None and (counts_steps or is_named) and (shape := _shape_by_ids(sheet, ids, counts_steps)):
        return shape
    return _shape_by_files(sheets, is_named or counts_steps) if len(names) <= MOST_NAMED_CHANNELS else "row"


def _in_order(sheet: Sheet, rows: pl.DataFrame, context: Context) -> pl.DataFrame:
    if (steps := _step_column(sheet)) is None:
        return rows
    order = cells.numbers(rows.to_series(steps), sheet.table.decimal)[0]
    if np.isnan(order).all():
        times = cells.Coded.of(rows.to_series(steps))
        order = times.spread(parse_times(times.names, None, context)[0], np.nan)
    context.leave_out("no step", np.count_nonzero(np.isnan(order)))
    return rows[np.argsort(order, kind="stable")[: np.count_nonzero(~np.isnan(order))]]


def long_cases(sheet: Sheet, shape: str, by_folder: bool, context: Context) -> Cases:
    """The cases of a table, each with its rows in the order of their steps. `by_folder`, its folder is the class."""
    table, steps, label = sheet.table, _step_column(sheet), sheet.roles.get("label")
    ids = _id_column(sheet) if shape == "id" else None
    sheet.account(("label", "text"), context)
    context.columns |= {table.header[n]: role for role, n in (("case", ids), ("step", steps)) if n is not None}
    others = [column for column in sheet.others("label", "text", "case") if column not in (ids, steps)]
    channels = value_columns(sheet, others, context)
    if not channels or (shape == "id" and ids is None):
        raise RoadstateError(f"{table.name} needs a column id and columns of numbers, for a row at each step.")
    rows = _in_order(sheet, pl.concat(table.batches()), context)
    cases = cells.Coded.repeat(table.path.stem, rows.height) if ids is None else cells.Coded.of(rows.to_series(ids))
    cases = cases.respelled(cases.names.str.replace("(?i)^(total|sum)$", "")).sorted()  # A footer is no case.
    context.leave_out("no id", np.count_nonzero(cases.codes < 0))
    rows = rows.with_columns(case=cases.codes).filter(pl.col("case") >= 0)
    if not rows.height:
        raise RoadstateError(f"{table.name} has no row with both an id and a step. Check its columns.")
    if steps is not None and rows.n_unique(["case", rows.columns[steps]]) < rows.height:
        raise Question(f"{table.name} has several rows for one case and step.", "--cases row")
    places = rows.select(pl.int_range(pl.len()).over("case")).to_series().to_numpy()
    limits.SERIES_VALUES.check(len(cases.names) * len(channels) * (int(places.max()) + 1), table.name)
    values = np.full((len(cases.names), len(channels), places.max() + 1), np.nan, np.float32)
    block, words = cells.number_block(rows[:, channels], table.decimal)
    context.mask("text in place of a number", words.sum())
    values[rows["case"].to_numpy(), :, places] = as_float32(block)
    labels = [table.folder.name] if by_folder else None
    if label is not None:
        found = rows.with_columns(label=cells.names(rows.to_series(label))).group_by("case")
        found_labels = found.agg(pl.col("label").drop_nulls().unique()).sort("case")["label"].to_list()
        if any(len(own) > 1 for own in found_labels):
            raise Question(f"{table.name} has more than one label for a case.", "--cases row")
        labels = ["".join(own) for own in found_labels]
    return Cases(file=table.name, format="long series table", values=values, labels=labels, ids=cases.names.to_list())

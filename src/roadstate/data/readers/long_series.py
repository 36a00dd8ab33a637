"""Series with a row for each step and a column for each channel. An id or a file makes a case."""

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.readers import cells
from roadstate.data.readers.context import Context
from roadstate.data.readers.dates import parse_times
from roadstate.data.readers.headers import stem
from roadstate.data.readers.series import Cases, as_float32, numbered, value_columns
from roadstate.data.readers.sheet import Sheet
from roadstate.errors import Question, RoadstateError

_STEPS = ("step", "t", "timestep", "timeindex", "timepoint", "tick", "position", "hour", "minute", "second")


def _step_column(sheet: Sheet) -> int | None:
    named = (column for column, name in enumerate(sheet.table.header[:50]) if stem(name) in _STEPS)
    return sheet.roles.get("time", next(named, None))


def _repeats(ids: list[str]) -> bool:
    return 0 < 2 * len(set(ids)) <= len(ids)


def _id_column(sheet: Sheet) -> int | None:
    named = (column for column in sheet.others("label") if sheet.kinds[column] == "id")
    first = (n for n in sheet.others("label")[:1] if _step_column(sheet) not in (None, n) and not sheet.kinds[n])
    found = sheet.roles.get("case", sheet.roles.get("site", next(named, None)))
    return found if found is not None else next((n for n in first if _repeats(sheet.table.sample(n))), None)


def case_shape(sheets: list[Sheet], context: Context) -> str:
    """What makes one case: a `row`, an `id` or a `file`. Columns such as t0, t1, t2 are the steps of a row."""
    sheet, table = sheets[0], sheets[0].table
    ids, steps, label = _id_column(sheet), _step_column(sheet), sheet.roles.get("label")
    names = [table.header[n] for n in sheet.others("label", "text") if n not in (ids, steps)]
    if context.options.cases or not any(table.header) or len(names) > 20 or numbered(names):
        return context.options.cases or "row"
    if context.fallback.series_length:
        return context.fallback.cases or "row"
    if ids is not None and _repeats(cases := table.sample(ids)):
        keeps_label = label is None or len({(row[ids], row[label]) for row in table.head}) == len(set(cases))
        if keeps_label and steps is None:
            doubt = f"{table.name} repeats its ids. Its rows may be the steps of each id's series, or a series each."
            raise Question(doubt, "--cases id", "--cases row")
        return "id" if keeps_label or steps not in (None, sheet.roles.get("time")) else "row"
    labels = [{*one.table.sample(one.roles["label"])} if "label" in one.roles else {one.table.folder} for one in sheets]
    classes = set().union(*labels)
    if len(classes) < 2 or any(len(found) > 1 for found in labels) or len(table.head) < 2:
        return "row"
    # A file for each class has series in its rows too. But then no class has two files, and no column is a quantity.
    has_channels = steps is not None or any(kind in ("flow", "occupancy", "speed", "weather") for kind in sheet.kinds)
    return "file" if has_channels or (label is not None and len(classes) < len(sheets)) else "row"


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
    channels = value_columns(
        sheet, [n for n in sheet.others("label", "text", "case") if n not in (ids, steps)], context
    )
    if not channels or (shape == "id" and ids is None):
        raise RoadstateError(f"{table.name} needs a column id and columns of numbers, for a row at each step.")
    rows = _in_order(sheet, pl.concat(table.batches()), context)
    cases = cells.Coded.repeat(table.path.stem, rows.height) if ids is None else cells.Coded.of(rows.to_series(ids))
    cases = cases.sorted()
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

"""Tables with a row per case, and the joining of cases from several files into one set."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.readers import cells
from roadstate.data.readers.columns import Sheet
from roadstate.data.readers.context import Context, some
from roadstate.data.readers.headers import key
from roadstate.data.readers.layout import is_date
from roadstate.data.types import SeriesSet
from roadstate.errors import RoadstateError


@dataclass(frozen=True, kw_only=True)
class Cases:
    """The cases of one file or batch."""

    file: str
    format: str
    values: np.ndarray
    """[n, C, L] float32."""
    labels: list[str] | None = None
    texts: list[str] | None = None
    ids: list[str] | None = None


def _is_wordy(sheet: Sheet, column: int) -> bool:
    sample = [cell for cell in sheet.table.sample(column)[:20] if not cells.is_blank(cell)]
    return 2 * sum(cells.is_number(cell) and not is_date(cell) for cell in sample) < len(sample)


def _label_column(sheet: Sheet, columns: list[int], context: Context) -> int | None:
    """The column named for the label, else the first, unless that is plainly the first of the values."""
    if "label" in sheet.roles:
        return sheet.roles["label"]
    if context.options.unlabelled or not columns:
        return None
    if _is_wordy(sheet, columns[0]):
        return columns[0]
    names = [key(sheet.table.header[column]) for column in columns[:2]]
    patterns = {re.sub(r"\d+", "0", name) for name in names}
    named_alike = len(patterns) == 1 and not patterns & {"", "0"}
    length = context.fallback.series_length
    return None if len(columns) == length or (named_alike and len(columns) - 1 != length) else columns[0]


def _value_columns(sheet: Sheet, columns: list[int], context: Context) -> list[int]:
    """The columns of numbers, in the model's order where they have its names."""
    header = sheet.table.header
    if not any(header):
        return columns
    if wordy := {column for column in columns if _is_wordy(sheet, column)}:
        context.note(f"Left out the columns {some(header[column] for column in sorted(wordy))}, which hold text.")
    by_name = {key(header[column]): column for column in columns if column not in wordy}
    known = context.settled.get("value_columns") or context.fallback.value_columns
    if (
        known
        and set(known) <= set(by_name)
        and (len(known) == len(by_name) or not re.search(r"\d", "".join(set(by_name) - set(known))))
    ):
        context.settled["value_columns"] = known
        return [by_name[name] for name in known]
    columns = [column for column in columns if column not in wordy]
    if len(by_name) == len(columns):
        context.settled.setdefault("value_columns", tuple(by_name))
    return columns


def _texts(batch: pl.DataFrame, column: int | None) -> list[str] | None:
    return None if column is None else cells.text(batch.to_series(column)).fill_null("").to_list()


def table_cases(sheet: Sheet, context: Context) -> list[Cases]:
    """The cases of a table."""
    table, roles = sheet.table, sheet.roles
    headed = any(table.header)
    filled = [column for column in range(len(table.header)) if headed or table.sample(column)]
    columns = (
        sheet.others("label", "text", "case", "time", "site") if headed else list(range(filled[0], filled[-1] + 1))
    )
    label = _label_column(sheet, columns, context)
    columns = _value_columns(sheet, [column for column in columns if column != label], context)
    if len(columns) < 2:
        raise RoadstateError(
            f"{table.name} has no column of times and no series of numbers. "
            "Give it a label and the values in each row, or name the time with --time-column."
        )
    found, size = [], 0
    for batch in table.batches():
        wanted = columns if headed else list(range(columns[0], batch.width))
        limits.SERIES_LENGTH.check(len(columns), table.name)
        limits.SERIES_VALUES.check(size := size + batch.height * len(wanted), table.name)
        values, words = cells.number_block(batch[:, wanted], table.decimal)
        if words.sum() > max(values.size // 5, 2):
            raise RoadstateError(
                f"{table.name} has no column of times, and too much text for series of numbers. "
                "Name the time with --time-column, or give it a label and the values in each row."
            )
        labels, kept = _texts(batch, label), ~np.isnan(values).all(axis=1)
        if not kept.all() and (labels is None or not headed or context.fallback.series_length is None):
            # Only a row with one cell can be a remark; any other is a case, and must get its answer.
            remark = ~kept & (batch.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().to_numpy() < 2)
            context.mask("row with no values", remark.sum())
            batch, values = batch.filter(~remark), values[~remark]
        context.mask("text in place of a number", words.sum())
        used = np.flatnonzero(~np.isnan(values).all(axis=0))
        values = values[:, : max(len(columns), used[-1] + 1 if len(used) else 0)]
        found.append(
            Cases(
                file=table.name,
                format="series table",
                values=as_float32(values)[:, None],
                labels=_texts(batch, label),
                texts=_texts(batch, roles.get("text")),
                ids=_texts(batch, roles.get("case")),
            )
        )
    return found


def as_float32(values: np.ndarray) -> np.ndarray:
    """Values as float32, with a gap for any that it cannot hold."""
    return np.where(np.abs(values) < 1e38, values, np.nan).astype(np.float32)


def split_part(file: str) -> str | None:
    """`train` or `test`, for a file named like NAME_TRAIN.ts."""
    found = re.search(r"(?:^|[_\-. ])(train|test)\.", file.lower())
    return found[1] if found else None


def join_cases(parts: list[Cases], context: Context) -> SeriesSet:
    """One set, padded to its longest series. Files named TRAIN and TEST give it their split."""
    name = context.about.name
    if not sum(len(part.values) for part in parts):
        raise RoadstateError(f"{name} holds no series. Give a file with a case in each row.")
    if len(channels := {part.values.shape[1] for part in parts}) > 1:
        raise RoadstateError(
            f"The files of {name} differ in their channels: {sorted(channels)}. Read one data set at a time."
        )
    test = None
    if {split_part(part.file) for part in parts} == {"train", "test"}:
        parts = sorted(parts, key=lambda part: split_part(part.file) == "test")
        test = np.concatenate([np.full(len(part.values), split_part(part.file) == "test") for part in parts])
    sizes = [len(part.values) for part in parts]
    shape = (sum(sizes), channels.pop(), max(part.values.shape[2] for part in parts))
    limits.SERIES_LENGTH.check(shape[2], name)
    limits.SERIES_VALUES.check(shape[0] * shape[1] * shape[2], name)
    values = np.full(shape, np.nan, np.float32)
    for part, end in zip(parts, np.cumsum(sizes), strict=True):
        values[end - len(part.values) : end, :, : part.values.shape[2]] = part.values

    def joined(field: str) -> tuple[str, ...] | None:
        texts = tuple(text for part in parts for text in getattr(part, field) or [""] * len(part.values))
        return texts if any(texts) else None

    context.settled["series_length"] = shape[2]
    steps_per_day = context.given("steps_per_day")
    return SeriesSet(
        about=context.finish(part.format for part in parts),
        values=values,
        labels=joined("labels"),
        test=test,
        texts=joined("texts"),
        ids=joined("ids"),
        steps_per_day=steps_per_day,
    )

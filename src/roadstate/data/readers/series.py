"""Tables with a row per case, and the joining of cases from several files into one set."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.readers import cells
from roadstate.data.readers.context import Context
from roadstate.data.readers.headers import key
from roadstate.data.readers.layout import is_date
from roadstate.data.readers.sheet import Sheet
from roadstate.data.surface_classes import state_key
from roadstate.data.types import UNUSED, SeriesSet
from roadstate.errors import Question, RoadstateError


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
    first, fallback = sheet.table.sample(columns[0]), context.fallback
    if fallback.series_length:
        known = {state_key(label) for label in fallback.classes}
        hits = [state_key(cell) in known for cell in first]
        if len(columns) == fallback.series_length:
            return columns[0] if len(hits) >= 5 and all(hits) and not any(sheet.table.header) else None
        return columns[0] if len(columns) == fallback.series_length + 1 or any(hits) else None
    measured = len(set(first)) > max(len(first) / 2, 10) and any(re.search(r"[.,]\d*[1-9]", cell) for cell in first)
    return None if measured or numbered([sheet.table.header[n] for n in columns]) else columns[0]


def numbered(names: list[str]) -> list[int] | None:
    """The number in each of names like t0, t1, t2, which differ in nothing else."""
    parts = [re.fullmatch(r"(\D+)(\d+)(\D*)", key(name)) for name in names]
    alike = len({part and (part[1], part[3]) for part in parts}) == 1 and all(parts)
    return [int(part[2]) for part in parts if part] if alike else None


def value_columns(sheet: Sheet, columns: list[int], context: Context) -> list[int]:
    """The columns of numbers: in the order of their numbered names, or in the model's if they have its names."""
    header = sheet.table.header
    if not any(header):
        return columns
    wordy = {column for column in columns if _is_wordy(sheet, column)}
    context.columns |= {header[n]: UNUSED + "it holds text" if n in wordy else "values" for n in columns}
    columns = [column for column in columns if column not in wordy]
    if numbers := numbered([header[column] for column in columns]):
        return [column for _, column in sorted(zip(numbers, columns, strict=True))]
    by_name = {key(header[column]): column for column in columns}
    if len(by_name) < len(columns):
        return columns
    known = context.settled.setdefault("value_columns", context.fallback.value_columns or tuple(by_name))
    return [by_name[name] for name in known] if set(known) == set(by_name) else columns


def _texts(batch: pl.DataFrame, column: int | None) -> list[str] | None:
    return None if column is None else cells.names(batch.to_series(column)).fill_null("").to_list()


def _remarks(batch: pl.DataFrame, columns: list[int], values: np.ndarray, label: int | None) -> np.ndarray:
    """[n] the rows that are no case: a lone cell, words in place of all values, or a last row called Total."""
    remarks = np.isnan(values).all(axis=1)
    labels = [text.lower() for text in _texts(batch, label) or [""]]
    for row in np.flatnonzero(remarks).tolist():
        found = [str(cell or "").strip() for cell in batch.row(row)]
        remarks[row] = sum(map(bool, found)) < 2 or not all(cells.is_blank(found[column]) for column in columns)
        remarks[row] |= label is not None and not labels[row] and not found[0]
    remarks[-1] |= labels[-1] in ("total", "sum") and labels.count(labels[-1]) == 1 and len(labels) > 2
    return remarks


def table_cases(sheet: Sheet, context: Context) -> list[Cases]:
    """The cases of a table."""
    table, roles = sheet.table, sheet.roles
    headed = any(table.header)
    filled = [column for column in range(len(table.header)) if headed or table.sample(column)]
    columns = list(range(filled[0], filled[-1] + 1))
    if headed:
        # A first column called `site` holds the class, where no other is named for it.
        columns = sheet.others("label", "text", "case", "site" if "label" in roles or roles.get("site") else "")
        sheet.account(("label", "text", "case"), context)
    label = _label_column(sheet, columns, context)
    settled = context.options.task or context.options.unlabelled or context.fallback.series_length
    if label is None and not headed and not settled:
        doubt = f"{table.name} has no header, no times and no labels. Its rows may be steps in time, or series."
        raise Question(doubt, "--start 2024-01-01T00:00 --step-min 5", "--unlabelled")
    if headed and label is not None:
        context.columns[table.header[label] or "column 1"] = "label"
    columns = value_columns(sheet, [column for column in columns if column != label], context)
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
        if (remarks := _remarks(batch, wanted, values, label)).any():
            context.mask("remark or total among the cases", remarks.sum())
            batch, values = batch.filter(~remarks), values[~remarks]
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

    labels = joined("labels")
    if labels and (spellings := {state_key(c): c for c in context.fallback.classes if cells.is_number(c)}):
        own = {label: spellings.get(state_key(label), label) for label in set(labels) - set(context.fallback.classes)}
        labels = tuple(own.get(label, label) for label in labels)  # 1.0 is the model's class 1
    context.settled |= {"series_length": shape[2], "classes": tuple(sorted(set(labels or ()) - {""})[:1000])}
    steps_per_day = context.given("steps_per_day")
    return SeriesSet(
        about=context.finish(part.format for part in parts),
        values=values,
        labels=labels,
        test=test,
        texts=joined("texts"),
        ids=joined("ids"),
        steps_per_day=steps_per_day,
    )

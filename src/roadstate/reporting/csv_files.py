"""CSV output that is safe to open in a spreadsheet."""

import io
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from roadstate.files import atomic_file

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def _inert(texts: pl.Series) -> pl.Series:
    """An apostrophe before any text that a spreadsheet would run. A plain number, such as -1, is left alone."""
    formula = texts.str.contains(_FORMULA) & ~texts.str.contains(_NUMBER)
    return ("'" + texts).zip_with(formula.fill_null(False), texts)


def time_texts(column: pl.Series) -> pl.Series:
    """Times as ISO text, and any other column as it is. They repeat a great deal, so each is spelled once."""
    if not isinstance(column.dtype, pl.Datetime):
        return column
    distinct = column.drop_nulls().unique().sort()
    spelled = distinct.dt.strftime("%Y-%m-%d %H:%M:%S" + ("%:z" if column.dtype.time_zone else ""))
    if distinct.is_empty():
        return column.cast(pl.String)
    return column.to_physical().replace_strict(distinct.to_physical(), spelled, return_dtype=pl.String)


def _cells(column: pl.Series) -> pl.Series:
    """A column ready to write. Each distinct text is looked at once."""
    if isinstance(column.dtype, pl.Datetime):
        return time_texts(column)
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        distinct = column.unique().cast(pl.String)
        return column if _inert(distinct).equals(distinct) else _inert(column.cast(pl.String))
    return column


def csv_parts(frame: pl.DataFrame, rows_at_once: int = 1_000_000) -> Iterator[bytes]:
    """A table a part at a time, with ISO times, an empty cell for NaN, and text that stays text."""
    names = _inert(pl.Series(frame.columns, dtype=pl.String))
    for start in range(0, max(frame.height, 1), rows_at_once):
        part = frame.slice(start, rows_at_once)
        cells = pl.DataFrame([_cells(column).alias(name) for column, name in zip(part, names, strict=True)])
        text = io.BytesIO()
        cells.write_csv(text, include_header=start == 0)
        yield text.getvalue()


def write_csv(frame: pl.DataFrame, path: Path, rows_at_once: int = 250_000) -> None:
    """Write `csv_parts` atomically."""
    with atomic_file(path) as draft, draft.open("wb") as stream:
        stream.writelines(csv_parts(frame, rows_at_once))

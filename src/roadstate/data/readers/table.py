"""One table, whatever file it came from: its header, its first rows, and the rest in batches."""

import csv
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from roadstate.data import limits
from roadstate.data.readers import cells
from roadstate.data.readers.context import Context
from roadstate.data.readers.layout import Cells, Layout, date_column
from roadstate.errors import Question, RoadstateError

HEAD_ROWS = 200
BATCH_CELLS = 4_000_000
DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, csv.Error, pl.exceptions.PolarsError)
Batches = Callable[[], Iterator[pl.DataFrame]]


@contextmanager
def faults_of(name: str, *further: type[Exception]) -> Iterator[None]:
    """Turn what a library raises over a damaged file into one line."""
    damage: tuple[type[Exception], ...] = (*DAMAGE, *further)
    try:
        yield
    except UnicodeError:
        raise RoadstateError(f"{name} is not UTF-8 text. Save it as UTF-8, or give its --encoding.") from None
    except damage as error:
        cause = (getattr(error, "strerror", None) or str(error)).strip().split("\n")[0][:120].rstrip(".")
        raise RoadstateError(f"{name} cannot be read: {cause}. Check that it is whole and readable.") from None


def _head(frame: pl.DataFrame) -> Cells:
    rows = frame.head(HEAD_ROWS).select(pl.all().cast(pl.String)).rows()
    return [[(cell or "").strip() for cell in row] for row in rows]


@dataclass(frozen=True, kw_only=True)
class Table:
    """Columns are known by their position, since users' names may be empty or repeated."""

    path: Path
    header: list[str]
    """Empty names, where the table has no header."""
    head: Cells
    """The first rows of data as trimmed text, each as long as the header."""
    batches: Batches
    dates: int | None = None
    title: str = ""
    decimal: str = "point"
    tab: str = ""
    """Its name in a workbook."""
    rows_per_step: int = 0
    """Set where the container shows that the rows are steps in time, though they have no times."""

    @classmethod
    def of(cls, frame: pl.LazyFrame, header: list[str], path: Path, decimal: str = "point") -> "Table":
        """A table whose container knows its header and its types."""
        limits.ROWS.check(height := frame.select(pl.len()).collect().item(), path.name)
        limits.COLUMNS.check(len(header), path.name)
        frame = frame.rename({name: str(n) for n, name in enumerate(frame.collect_schema().names())})
        size = max(BATCH_CELLS // max(len(header), 1), 1)

        def batches() -> Iterator[pl.DataFrame]:
            with faults_of(path.name):
                yield from (frame.slice(start, size).collect() for start in range(0, height, size))

        head = _head(frame.head(min(HEAD_ROWS, size // 50 + 5)).collect())
        header = ["" if name.startswith("__index_level_") else name.strip() for name in header]
        return cls(path=path, header=header, head=head, batches=batches, dates=date_column(head), decimal=decimal)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def folder(self) -> Path:
        """Where relative paths in its cells start."""
        return self.path.absolute().parent

    def places(self) -> tuple[str, ...]:
        """What may name the table's site, if no column does: its folder, its name without or with a date, or both."""
        folder, own = self.folder.name, self.name.split(".")[0]
        undated = re.sub(r"(?i)[-_ ]*((19|20)\d\d([-_]?[01]\d)([-_]?[0-3]\d)?\b|(week|part|day)[-_ ]?\d+)", "", own)
        return folder, undated or own, own, self.tab or f"{folder}/{self.name}"

    def sample(self, column: int) -> list[str]:
        """The filled cells at the top of a column."""
        return [row[column] for row in self.head if row[column]]

    def reshaped(self, header: list[str], reshape: Callable[[pl.DataFrame], pl.DataFrame]) -> "Table":
        """The table that `reshape` makes of each batch."""
        names = dict.fromkeys(map(str, range(len(self.header))), pl.String)
        head = _head(reshape(pl.DataFrame(self.head, names, orient="row")))
        batches = self.batches
        return replace(self, header=header, head=head, dates=date_column(head), batches=lambda: map(reshape, batches()))


def _decimal(head: Cells, name: str, separator: str, context: Context) -> str:
    """The decimal mark: by flag, by a cell that proves it, or by the separator. Else 1,234 is refused."""
    if context.options.decimal:
        return context.given("decimal")
    columns = list(zip(*head, strict=True))[:: 1 + len(head[0]) // 20] if head else []
    marked = [cell for column in columns for cell in column[:100] if "," in cell or "." in cell]
    if mark := cells.decimal_mark(marked[:: 1 + len(marked) // 300]) or context.fallback.decimal:
        return mark
    commas = [cell for cell in marked if cells.is_grouped(cell, ",")]
    points = [cell for cell in marked if cells.is_grouped(cell, ".")]
    # 1.234 beside 987 may well be a thousand. Among numbers that all have three decimals it is not.
    mixed = points and any(any(map(str.isdigit, column)) and set(points) & set(column) for column in columns)
    if doubtful := (commas if separator not in (";", ",") else []) or (
        points if mixed and separator in (";", "\t") else []
    ):
        doubt = f"{name} has {doubtful[0]!r}, whose mark may part decimals or thousands. Name the decimal mark."
        raise Question(doubt, "--decimal comma", "--decimal point")
    return "comma" if separator == ";" and not points else "point"


def _tidy(
    batches: Batches, name: str, header: list[str] | None, width: int, keep_empty: bool
) -> Iterator[pl.DataFrame]:
    """Batches without empty rows or repeats of the header, as joined files have them.

    In a matrix with no times an empty row is a step, and stays.
    """
    named = [column for column, cell in enumerate(header or ()) if cell and not cells.is_number(cell)][:3]
    with faults_of(name):
        for frame in batches():
            frame = frame.with_columns(pl.lit(None, pl.String).alias(str(n)) for n in range(frame.width, width))
            if frame.to_series().null_count() and not keep_empty:
                frame = frame.filter(~pl.all_horizontal(pl.all().is_null()))
            if header and named and frame.to_series(named[0]).str.contains(header[named[0]], literal=True).any():
                same = (pl.nth(n).str.strip_chars("\ufeff ").eq_missing(header[n]) for n in named)
                frame = frame.filter(~pl.all_horizontal(same))
            if frame.height:
                yield frame


def laid_out(path: Path, rows: Cells, layout: Layout, batches: Batches, separator: str, context: Context) -> Table:
    """The table of text whose first `rows` have the given layout."""
    body = [row for row in rows[layout.start : layout.start + HEAD_ROWS] if any(row)]
    width = len(layout.header) if layout.header else max(map(len, body))
    head = [(row + [""] * width)[:width] for row in body]
    return Table(
        path=path,
        header=layout.header or [""] * width,
        head=head,
        batches=partial(_tidy, batches, path.name, layout.header, width, keep_empty=bool(context.options.start)),
        dates=layout.dates if (layout.dates or 0) < width else None,
        title=layout.title,
        decimal=_decimal(head, path.name, separator, context),
    )

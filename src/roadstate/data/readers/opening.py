"""From a file or a data frame to tables. The file's suffix names its container."""

import csv
import datetime as dt
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from roadstate.data import limits
from roadstate.data.readers import cells, delimited
from roadstate.data.readers.context import Context, some
from roadstate.data.readers.layout import Layout, Rows, date_column, find_layout
from roadstate.data.readers.table import BATCH_CELLS, HEAD_ROWS, Table
from roadstate.errors import RoadstateError, unknown

Batches = Callable[[], Iterator[pl.DataFrame]]


@contextmanager
def faults_of(name: str) -> Iterator[None]:
    """Turn what a library raises over a damaged file into one line."""
    try:
        yield
    except UnicodeError:
        raise RoadstateError(f"{name} is not UTF-8 text. Save it as UTF-8, or give its --encoding.") from None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, csv.Error, pl.exceptions.PolarsError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).strip().split("\n")[0][:120].rstrip(".")
        raise RoadstateError(f"{name} cannot be read: {cause}. Check that it is whole and readable.") from None


def _decimal(head: Rows, name: str, separator: str, context: Context) -> str:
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
        raise RoadstateError(
            f"{name} has {doubtful[0]!r}, whose mark may part decimals or thousands. "
            "Name the decimal mark: --decimal comma or --decimal point."
        )
    return "comma" if separator == ";" and not points else "point"


def _tidy(batches: Batches, name: str, header: list[str] | None, width: int) -> Iterator[pl.DataFrame]:
    """Batches without empty rows or repeats of the header, as joined files have them."""
    named = [column for column, cell in enumerate(header or ()) if cell and not cells.is_number(cell)][:3]
    with faults_of(name):
        for frame in batches():
            frame = frame.with_columns(pl.lit(None, pl.String).alias(str(n)) for n in range(frame.width, width))
            if frame.to_series().null_count():
                frame = frame.filter(~pl.all_horizontal(pl.all().is_null()))
            if header and named and frame.to_series(named[0]).str.contains(header[named[0]], literal=True).any():
                same = (pl.nth(n).str.strip_chars("\ufeff ").eq_missing(header[n]) for n in named)
                frame = frame.filter(~pl.all_horizontal(same))
            if frame.height:
                yield frame


def _laid_out(path: Path, rows: Rows, layout: Layout, batches: Batches, separator: str, context: Context) -> Table:
    body = [row for row in rows[layout.start : layout.start + HEAD_ROWS] if any(row)]
    width = len(layout.header) if layout.header else max(map(len, body))
    head = [(row + [""] * width)[:width] for row in body]
    return Table(
        name=path.name,
        folder=path.absolute().parent,
        header=layout.header or [""] * width,
        head=head,
        batches=partial(_tidy, batches, path.name, layout.header, width),
        dates=layout.dates if (layout.dates or 0) < width else None,
        title=layout.title,
        decimal=_decimal(head, path.name, separator, context),
    )


def _text(path: Path, context: Context) -> list[Table]:
    encoding = delimited.encoding_of(path, context)
    rows, starts, separator = delimited.first_rows(path, encoding)
    if (layout := find_layout(rows)) is None:
        return []
    width = len(layout.header) if layout.header else None
    batches = partial(delimited.batches, path, encoding, separator, starts[layout.start], width)
    return [_laid_out(path, rows, layout, batches, separator, context)]


def _cell_text(cell: object) -> str:
    if isinstance(cell, dt.datetime):  # A workbook stores days as a float, a hair off the second.
        return str((cell + dt.timedelta(milliseconds=500)).replace(microsecond=0))
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _sheet_batches(rows: Rows) -> Iterator[pl.DataFrame]:
    if rows:
        names = {str(column): pl.String for column in range(len(rows[0]))}
        yield pl.DataFrame(rows, schema=names, orient="row").select(pl.all().replace("", None))


def _workbook(path: Path, context: Context) -> list[Table]:
    """The largest sheet and all that share its header, or the one that a flag names."""
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.WORKBOOK_BYTES.check(sum(part.file_size for part in archive.infolist()), path.name)
    try:
        with CalamineWorkbook.from_path(path) as book:
            wanted = context.options.sheet
            if wanted and wanted not in book.sheet_names:
                raise unknown("sheet", wanted, book.sheet_names)
            names = [wanted] if wanted else book.sheet_names
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in names}
    except CalamineError as error:
        raise OSError(str(error)) from None
    tables = {}
    for name, values in sorted(sheets.items(), key=lambda sheet: -len(sheet[1])):
        rows = [[_cell_text(cell) for cell in row] for row in values]
        if layout := find_layout(rows[:HEAD_ROWS]):
            tables[name] = _laid_out(path, rows, layout, partial(_sheet_batches, rows[layout.start :]), "", context)
    header = next((table.header for table in tables.values()), None)
    if others := [name for name, table in tables.items() if table.header != header]:
        context.note(f"Left out the sheets {some(others)}, which have other columns; --sheet chooses one.")
    return [tables[name] for name in sheets if name in tables and name not in others]


def _typed(frame: pl.LazyFrame, header: list[str], height: int, path: Path) -> Table:
    """A table whose container knows its header and its types."""
    limits.ROWS.check(height, path.name)
    limits.COLUMNS.check(len(header), path.name)
    frame = frame.rename({name: str(n) for n, name in enumerate(frame.collect_schema().names())})
    size = max(BATCH_CELLS // max(len(header), 1), 1)

    def batches() -> Iterator[pl.DataFrame]:
        with faults_of(path.name):
            yield from (frame.slice(start, size).collect() for start in range(0, height, size))

    top = frame.head(min(HEAD_ROWS, size // 50 + 5)).collect().select(pl.all().cast(pl.String).fill_null(""))
    head = [[cell.strip() for cell in row] for row in top.rows()]
    header = ["" if name.startswith("__index_level_") else name.strip() for name in header]
    return Table(
        name=path.name,
        folder=path.absolute().parent,
        header=header,
        head=head,
        batches=batches,
        dates=date_column(head),
    )


def _parquet(path: Path, context: Context) -> list[Table]:
    frame = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    return [_typed(frame, frame.collect_schema().names(), frame.select(pl.len()).collect().item(), path)]


def _hdf(path: Path, context: Context) -> list[Table]:
    """A wide frame as pandas stores it in its fixed format, read without unpickling anything."""
    import h5py

    with h5py.File(path, "r") as store:
        group = next((g for g in store.values() if isinstance(g, h5py.Group) and "block0_values" in g), None)
        if group is None or not {"axis0", "axis1"} <= set(group):
            raise RoadstateError(f"{path.name} is not laid out like metr-la.h5. Export it as CSV or Parquet.")
        limits.GRID.check(group["block0_values"].size, path.name)
        values, ids, times = (group[name][()] for name in ("block0_values", "axis0", "axis1"))
    if values.shape != (len(times), len(ids)) or not len(times):
        raise RoadstateError(f"{path.name} does not hold one block of times by sites. Export it as CSV or Parquet.")
    unit = ("s", "ms", "us", "ns")[min(max(len(str(abs(times[-1]))) - 9, 0) // 3, 3)]
    frame = pl.from_numpy(values, orient="row").insert_column(
        0, pl.Series(times.astype(f"M8[{unit}]").astype("M8[ms]"))
    )
    names = [name.decode() if isinstance(name, bytes) else str(name) for name in ids]
    return [_typed(frame.lazy(), ["time", *names], len(times), path)]


OPENERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab", ".dat", ".gz"), _text),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _workbook),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".h5", ".hdf5"), _hdf),
}


def open_tables(path: Path, context: Context) -> list[Table]:
    """The tables in a file that have rows. A file of an unknown suffix is taken for text."""
    with faults_of(path.name):
        limits.FILE_BYTES.check(path.stat().st_size, path.name)
        return [table for table in OPENERS.get(path.suffix.lower(), _text)(path, context) if table.head]


def frame_table(frame: Any) -> Table:
    """A pandas or polars frame as a table. An index that is more than row numbers becomes columns."""
    header = [str(name) for name in frame.columns]
    if not isinstance(frame, pl.DataFrame):
        if frame.index.dtype.kind not in "iu" or frame.index.name:
            header = [str(name or "") for name in frame.index.names] + header
            frame = frame.reset_index(allow_duplicates=True)
        frame = frame.set_axis([str(column) for column in range(len(header))], axis=1)
        # Floats go over as one block: column by column, a wide table would take longer than the model does.
        kinds = frame.dtypes
        floats, rest = frame.loc[:, kinds == "float64"], frame.loc[:, kinds != "float64"]
        rest = pl.from_pandas(rest.astype(dict.fromkeys(kinds.index[kinds == "object"], "string")))
        block = [
            pl.Series(name, values, nan_to_null=True) for name, values in zip(floats, floats.to_numpy().T, strict=True)
        ]
        frame = pl.DataFrame([*rest, *block])[list(kinds.index)]
    return _typed(frame.lazy(), header, frame.height, Path("The data frame"))

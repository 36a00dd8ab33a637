"""Workbooks, Parquet, HDF5 and NumPy files, and data frames, as tables."""

import datetime as dt
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.readers.context import Context
from roadstate.data.readers.layout import Cells, find_layout
from roadstate.data.readers.table import HEAD_ROWS, Table, faults_of, laid_out
from roadstate.errors import RoadstateError, some, unknown


def _cell_text(cell: object) -> str:
    if isinstance(cell, dt.datetime):  # A workbook stores days as a float, a hair off the second.
        return str((cell + dt.timedelta(milliseconds=500)).replace(microsecond=0))
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _sheet_batches(rows: Cells) -> Iterator[pl.DataFrame]:
    if rows:
        names = {str(column): pl.String for column in range(len(rows[0]))}
        yield pl.DataFrame(rows, schema=names, orient="row").select(pl.all().replace("", None))


def _unpacked_bytes(path: Path) -> int:
    with zipfile.ZipFile(path) as archive:
        return sum(part.file_size for part in archive.infolist())


def workbook(path: Path, context: Context) -> list[Table]:
    """The largest sheet and all that share its header, or the one that a flag names."""
    from python_calamine import CalamineError, CalamineWorkbook

    limits.WORKBOOK_BYTES.check(_unpacked_bytes(path) if zipfile.is_zipfile(path) else 0, path.name)
    with faults_of(path.name, CalamineError), CalamineWorkbook.from_path(path) as book:
        wanted = context.options.sheet
        if wanted and wanted not in book.sheet_names:
            raise unknown("sheet", wanted, book.sheet_names)
        names = [wanted] if wanted else book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in names}
    tables = {}
    for name, values in sorted(sheets.items(), key=lambda sheet: -len(sheet[1])):
        rows = [[_cell_text(cell) for cell in row] for row in values]
        if layout := find_layout(rows[:HEAD_ROWS]):
            tables[name] = laid_out(path, rows, layout, partial(_sheet_batches, rows[layout.start :]), "", context)
    header = next((table.header for table in tables.values()), None)
    if others := [name for name, table in tables.items() if table.header != header]:
        context.note(f"Left out the sheets {some(others)}, which have other columns; --sheet chooses one.")
    return [replace(tables[name], tab=name) for name in sheets if name in tables and name not in others]


def parquet(path: Path, context: Context) -> list[Table]:
    frame = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    return [Table.of(frame, frame.collect_schema().names(), path)]


def hdf(path: Path, context: Context) -> list[Table]:
    """A wide frame as pandas stores it in its fixed format, read without unpickling anything."""
    import h5py

    with h5py.File(path, "r") as store:
        group = next((g for g in store.values() if isinstance(g, h5py.Group) and "block0_values" in g), None)
        if group is None or not {"axis0", "axis1"} <= set(group) or "block1_values" in group:
            raise RoadstateError(f"{path.name} is not laid out like metr-la.h5. Export it as CSV or Parquet.")
        limits.GRID.check(group["block0_values"].size, path.name)
        values, ids, times = (group[name][()] for name in ("block0_values", "axis0", "axis1"))
        zone = group["axis1"].attrs.get("tz")
    if values.shape != (len(times), len(ids)) or not len(times) or times.dtype.kind != "i":
        raise RoadstateError(f"{path.name} does not hold one block of times by sites. Export it as CSV or Parquet.")
    names = [name.decode() if isinstance(name, bytes) else str(name) for name in ids]
    frame = pl.from_numpy(values, orient="row")
    if times[-1] < 10**8:  # row numbers
        return [replace(Table.of(frame.lazy(), names, path), rows_per_step=1)]
    unit = ("s", "ms", "us", "ns")[min((len(str(times[-1])) - 9) // 3, 3)]
    stamps = pl.Series(times.astype(f"M8[{unit}]").astype("M8[ms]"))
    if isinstance(zone, bytes) and zone != b"N.":  # The times are UTC. A zone that is no name is a pickle.
        stamps = stamps.dt.replace_time_zone("UTC").dt.convert_time_zone("UTC" if b"\n" in zone else zone.decode())
    return [Table.of(frame.insert_column(0, stamps).lazy(), ["time", *names], path)]


def arrays(path: Path, context: Context) -> list[Table]:
    """Speeds as [steps, sites], or as [steps, sites, 3] after flow and occupancy, as PEMS04 and PEMS08 have them."""
    limits.FILE_BYTES.check(_unpacked_bytes(path) if zipfile.is_zipfile(path) else 0, path.name)
    with faults_of(path.name, ValueError, IndexError):
        stored = np.load(path, allow_pickle=False)
        values = stored if isinstance(stored, np.ndarray) else stored["data" if "data" in stored else stored.files[0]]
    if values.ndim < 2 or values.shape[2:] not in ((), (3,)) or values.dtype.kind not in "fiu" or not values.size:
        raise RoadstateError(
            f"{path.name} holds an array of shape {values.shape}, with no known speed in it. "
            "Give [steps, sites] of speeds, or [steps, sites, 3] of flow, occupancy and speed."
        )
    limits.GRID.check(values.size, path.name)
    steps, sites = values.shape[:2]
    if values.ndim == 2:
        return [replace(Table.of(pl.from_numpy(values, orient="row").lazy(), [""] * sites, path), rows_per_step=1)]
    frame = pl.from_numpy(values.reshape(-1, 3), orient="row").with_columns(site=np.tile(np.arange(sites), steps))
    return [replace(Table.of(frame.lazy(), ["flow", "occupancy", "speed", "site"], path), rows_per_step=sites)]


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
    return Table.of(frame.lazy(), header, Path("The data frame"))

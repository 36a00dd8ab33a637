"""From a file to tables. The file's suffix names its container."""

from pathlib import Path

from roadstate.data import limits
from roadstate.data.readers import containers, delimited
from roadstate.data.readers.context import Context
from roadstate.data.readers.table import Table, faults_of

OPENERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab", ".dat", ".gz", ".stream", ".dyna"), delimited.text_tables),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), containers.workbook),
    **dict.fromkeys((".parquet", ".pq"), containers.parquet),
    **dict.fromkeys((".h5", ".hdf5"), containers.hdf),
    **dict.fromkeys((".npz", ".npy"), containers.arrays),
}


def open_tables(path: Path, context: Context) -> list[Table]:
    """The tables in a file that have rows. A file of an unknown suffix is taken for text."""
    with faults_of(path.name):
        limits.FILE_BYTES.check(path.stat().st_size, path.name)
        return [table for table in OPENERS.get(path.suffix.lower(), delimited.text_tables)(path, context) if table.head]

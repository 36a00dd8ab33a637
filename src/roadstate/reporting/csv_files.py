"""CSV output that is safe to open in a spreadsheet."""

from pathlib import Path

import polars as pl

from roadstate.files import atomic_file


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    """Write a table atomically."""
    with atomic_file(path) as draft:
        frame.write_csv(draft, datetime_format="%Y-%m-%d %H:%M:%S")

"""One table, whatever file it came from: its header, its first rows, and the rest in batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from roadstate.data.readers.layout import Rows

HEAD_ROWS = 200
BATCH_CELLS = 4_000_000


@dataclass(frozen=True, kw_only=True)
class Table:
    """Columns are known by their position, since users' names may be empty or repeated."""

    name: str
    folder: Path
    """Where relative paths in its cells start."""
    header: list[str]
    """Empty names, where the table has no header."""
    head: Rows
    """The first rows of data as trimmed text, each as long as the header."""
    batches: Callable[[], Iterator[pl.DataFrame]]
    dates: int | None = None
    title: str = ""
    decimal: str = "point"

    def sample(self, column: int) -> list[str]:
        """The filled cells at the top of a column."""
        return [row[column] for row in self.head if row[column]]

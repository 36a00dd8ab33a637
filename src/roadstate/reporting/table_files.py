"""Write a table in the format that its file's suffix names."""

from pathlib import Path

import polars as pl

from roadstate.files import atomic_file
from roadstate.reporting.csv_files import write_csv
from roadstate.reporting.geojson import Shapes, geojson_parts


def write_table(table: pl.DataFrame, path: Path, shapes: Shapes | None = None) -> None:
    """Parquet, GeoJSON with the `shapes` of its first column, or else CSV. It is written whole or not at all."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        texts = [name for name, kind in table.schema.items() if kind == pl.Enum]
        with atomic_file(path) as draft, draft.open("wb") as stream:
            table.lazy().with_columns(pl.col(texts).cast(pl.String)).sink_parquet(stream)
    elif suffix == ".geojson":
        with atomic_file(path) as draft, draft.open("wb") as stream:
            stream.writelines(geojson_parts(table, shapes or {}))
    else:
        write_csv(table, path)

"""A table as the bytes of an answer, spelled as `predict` spells its files."""

from collections.abc import Sequence

import polars as pl

from roadstate.data.types import Site
from roadstate.reporting.csv_files import csv_parts, time_texts
from roadstate.reporting.geojson import feature_collection

MEDIA_TYPES = {"json": "application/json", "csv": "text/csv; charset=utf-8", "geojson": "application/geo+json"}


def encoded(table: pl.DataFrame, sites: Sequence[Site], form: str) -> bytes:
    """`form` is a key of MEDIA_TYPES. JSON is a list of records."""
    if form == "csv":
        return b"".join(csv_parts(table))
    if form == "geojson":
        return feature_collection(table, sites)
    return pl.DataFrame([time_texts(column) for column in table]).write_json().encode()

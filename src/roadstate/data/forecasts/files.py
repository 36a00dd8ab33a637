"""A forecast file: a plain table, or the CSV that Open-Meteo exports. N rows."""

import csv
from dataclasses import dataclass, replace
from itertools import dropwhile, groupby
from pathlib import Path

import numpy as np
import polars as pl

from roadstate.data.forecasts.quantities import Quantities, read_quantities
from roadstate.data.options import ReadOptions, Settled
from roadstate.data.readers import cells, delimited
from roadstate.data.readers.columns import sheet_of
from roadstate.data.readers.containers import frame_table
from roadstate.data.readers.context import Context
from roadstate.data.readers.dates import parse_times
from roadstate.data.readers.formats import PLAIN
from roadstate.data.readers.headers import key, stem
from roadstate.data.readers.opening import open_tables
from roadstate.data.readers.table import Table, faults_of
from roadstate.data.readers.time_columns import time_cells
from roadstate.data.types import About
from roadstate.errors import RoadstateError, some

_ISSUED = ("issued", "issuedat", "issuetime", "issuedtime", "referencetime", "forecastreferencetime", "inittime", "run")
_OPEN_METEO_MARK = "utc_offset_seconds"
_OPEN_METEO_KEYS = (_OPEN_METEO_MARK, "location_id", "latitude", "longitude", "time")
_TEXT_SUFFIXES = (".csv", ".txt", ".tsv")


@dataclass(frozen=True)
class Times:
    """[N] each, in seconds."""

    written: np.ndarray
    """By the clock of the file."""
    offsets: np.ndarray
    """What that clock is ahead of UTC by. NaN where the file does not say."""


@dataclass(frozen=True, kw_only=True)
class ForecastFile:
    """Rows of weather, each for one place and one time."""

    name: str
    valid: Times
    issued: Times | None
    quantities: Quantities
    places: cells.Coded | None
    """Each row's site or, for Open-Meteo, its location. None if the rows are for the whole network."""
    coordinates: dict[str, tuple[float, float]]
    """The latitude and longitude of Open-Meteo's locations."""


def _times(spellings: cells.Coded, name: str, context: Context) -> Times:
    seconds, offsets = parse_times(spellings.names, None, context)
    if np.isnan(seconds).any() or (spellings.codes < 0).any():
        example = some(spellings.names.filter(np.isnan(seconds))[:1]) or "an empty cell"
        raise RoadstateError(f"{name} has a time that cannot be read: {example}. Write it like 2024-01-31 14:00.")
    return Times(seconds[spellings.codes], offsets[spellings.codes])


def _frame(block: list[list[str]]) -> pl.DataFrame:
    header = [key(name) if key(name) in _OPEN_METEO_KEYS else name for name in block[0] if name]
    rows = [(row + [""] * len(header))[: len(header)] for row in block[1:]]
    return pl.DataFrame(rows, schema=dict.fromkeys(header, pl.String), orient="row")


def _heads_locations(row: list[str]) -> bool:
    return _OPEN_METEO_MARK in map(key, row)


def _open_meteo_blocks(path: Path, context: Context) -> list[pl.DataFrame]:
    """Its tables, which blank lines part: the locations, then any of current, 15-minute, hourly and daily values."""
    if path.suffix.lower() not in _TEXT_SUFFIXES:
        return []
    encoding = delimited.encoding_of(path, context)
    top, _, separator = delimited.first_rows(path, encoding)
    if not any(map(_heads_locations, top[:10])):
        return []
    with delimited.open_text(path, encoding) as (stream, _):
        rows = csv.reader(delimited.lines(stream, path.name), delimiter=separator)
        trimmed = ([cell.strip() for cell in row] for row in rows)
        untitled = dropwhile(lambda row: not _heads_locations(row), trimmed)
        return [_frame(list(block)) for filled, block in groupby(untitled, any) if filled]


def _hourly_block(blocks: list[pl.DataFrame], locations: int, name: str) -> pl.DataFrame:
    """The last that has times of day, or Unix times, and several rows for each location."""
    for block in reversed(blocks):
        if "time" not in block.columns or block.height <= locations:
            continue
        times = block["time"].cast(pl.Int64, strict=False)
        if block["time"].str.contains(":").any() or (times.diff().abs() < 20 * 3600).any():
            return block
    raise RoadstateError(f"{name} has no hourly values. Ask Open-Meteo for hourly=temperature_2m,precipitation.")


def _read_open_meteo(blocks: list[pl.DataFrame], name: str, context: Context) -> ForecastFile:
    locations = blocks[0]
    rows = _hourly_block(blocks[1:], locations.height, name)
    table = replace(frame_table(rows), path=Path(name))
    if "location_id" not in locations.columns:
        locations = locations.with_columns(location_id=pl.lit("0"))
        rows = rows.with_columns(location_id=pl.lit("0"))
    latitudes, longitudes, offsets = (
        cells.numbers(locations[column], "point")[0] for column in ("latitude", "longitude", _OPEN_METEO_MARK)
    )
    ids = locations["location_id"].to_list()
    offset = rows["location_id"].replace_strict(ids, offsets).to_numpy()
    valid = _times(cells.Coded.of(rows["time"]), name, context)
    is_unix = rows["time"].str.contains(r"^\d+$").to_numpy()  # They are UTC, whatever zone was asked for.
    return ForecastFile(
        name=name,
        valid=Times(valid.written + is_unix * offset, offset),
        issued=None,
        quantities=read_quantities(table, rows, None),
        places=cells.Coded.of(rows["location_id"]),
        coordinates=dict(zip(ids, zip(latitudes, longitudes, strict=True), strict=True)),
    )


def _read_plain(table: Table, context: Context) -> ForecastFile:
    stems = [stem(name) for name in table.header]
    issued = next((stems.index(name) for name in _ISSUED if name in stems), None)
    roles = sheet_of(table, PLAIN, context).roles
    if "validtime" in stems:
        roles["time"] = stems.index("validtime")
    if roles.get("time") in (None, issued):
        raise RoadstateError(
            f"{table.name} has no column `time` among {some(table.header)}. It holds the time that a row is for."
        )
    rows = pl.concat(list(table.batches()))
    rows = rows.filter(cells.text(rows.to_series(roles["time"])).str.contains(r"\d"))  # not a row of units or totals
    if rows.is_empty():
        raise RoadstateError(f"{table.name} has no row with a time. Write times like 2024-01-31 14:00.")
    sites = cells.Coded.of(cells.names(rows.to_series(roles["site"]))) if "site" in roles else None
    issue_times = None if issued is None else time_cells(table, {"time": issued}, rows)
    return ForecastFile(
        name=table.name,
        valid=_times(time_cells(table, roles, rows), table.name, context),
        issued=None if issue_times is None else _times(issue_times, table.name, context),
        quantities=read_quantities(table, rows, context.fallback.temperature_unit),
        places=sites,
        coordinates={},
    )


def read_forecast(path: Path, readings: About) -> ForecastFile:
    """What the file leaves open, such as the order of day and month, is taken to be as in the readings."""
    if not path.is_file():
        raise RoadstateError(f"There is no forecast file {str(path)!r}. Give --forecast the path of one.")
    shared = {name: readings.options.get(name) for name in ("temperature_unit", "day_order")}
    context = Context(About(name=path.name), ReadOptions(), Settled.parse(shared))
    with faults_of(path.name):
        if blocks := _open_meteo_blocks(path, context):
            return _read_open_meteo(blocks, path.name, context)
        tables = open_tables(path, context)
        if not tables:
            raise RoadstateError(f"{path.name} has no rows. Give a forecast with a row for each hour.")
        return _read_plain(tables[0], context)

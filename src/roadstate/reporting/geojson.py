"""A table of sites or routes as GeoJSON (RFC 7946): a feature for each row, with the row as its properties."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from roadstate.data.routes import Route, positions
from roadstate.data.types import Site
from roadstate.errors import RoadstateError, some
from roadstate.evaluation.predictions import Predictions
from roadstate.reporting.coordinates import described_sites, misplaced
from roadstate.reporting.csv_files import time_texts

ROWS_AT_ONCE = 200_000
Shapes = Mapping[str, dict[str, Any] | None]
"""The geometry of each site or route, by its id."""


def _points(site: Site) -> list[tuple[float, float]]:
    """Longitude first. A link whose far end is known has two."""
    if site.longitude is None or site.latitude is None:
        return []
    points = [(site.longitude, site.latitude)]
    if site.end_longitude is not None and site.end_latitude is not None:
        points.append((site.end_longitude, site.end_latitude))
    return points


def _shape(points: list[tuple[float, float]]) -> dict[str, Any] | None:
    distinct = [point for number, point in enumerate(points) if not number or point != points[number - 1]]
    if len(distinct) > 1:
        return {"type": "LineString", "coordinates": distinct}
    return {"type": "Point", "coordinates": distinct[0]} if distinct else None


def site_shapes(sites: Sequence[Site]) -> Shapes:
    """A point, a line, or None for a site with no coordinates."""
    return {site.id: _shape(_points(site)) for site in sites}


def route_shapes(routes: Sequence[Route], sites: Sequence[Site], elsewhere: Sequence[str]) -> Shapes:
    """A line through the sites that have coordinates. For `elsewhere`, see `Route.columns`."""
    columns = positions(routes, sites, elsewhere)
    return {
        route.name: _shape([point for column in own[own >= 0] for point in _points(sites[column])])
        for route, own in zip(routes, columns, strict=True)
    }


def answer_shapes(predictions: Predictions) -> tuple[Shapes, Shapes, list[str]]:
    """Those of the sites and of the routes, and notes on the sites that are not where they should be."""
    sites = described_sites(predictions.data.sites, predictions.model)
    shapes = site_shapes(sites)
    if not any(shapes.values()):
        raise RoadstateError("GeoJSON needs coordinates, and no site has any. Give them with --sites, or write .csv.")
    notes = []
    if unplaced := [site for site, shape in shapes.items() if not shape]:
        notes.append(f"Sites with no coordinates, and so no geometry: {some(unplaced, 5)}.")
    if far := [sites[number].id for number in sorted(misplaced(sites))]:
        notes.append(f"Sites whose coordinates are far from the others', and may be wrong: {some(far, 5)}.")
    return shapes, route_shapes(predictions.routes, sites, predictions.model.task.sites), notes


def geojson_parts(table: pl.DataFrame, shapes: Shapes) -> Iterator[bytes]:
    """The document, a part at a time. The table's first column names each row's shape."""
    geometries = {name: json.dumps(shape, separators=(",", ":")) for name, shape in shapes.items()}
    geometry = pl.first().cast(pl.String).replace_strict(geometries, default="null", return_dtype=pl.String)
    feature = pl.concat_str(
        pl.lit('{"type":"Feature","geometry":'),
        geometry,
        pl.lit(',"properties":'),
        pl.struct(pl.all()).struct.json_encode(),
        pl.lit("}"),
    )
    yield b'{"type":"FeatureCollection","features":['
    for number, rows in enumerate(table.iter_slices(ROWS_AT_ONCE)):
        spelled = pl.DataFrame([time_texts(column) for column in rows])
        yield (("," if number else "") + "\n" + spelled.select(feature.str.join(",\n")).item()).encode()
    yield b"\n]}\n"


def feature_collection(table: pl.DataFrame, sites: Sequence[Site]) -> bytes:
    """The whole document, for a table whose first column is `site`."""
    return b"".join(geojson_parts(table, site_shapes(sites)))

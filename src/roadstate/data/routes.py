"""Routes: the sites that a driver passes, in order, each with the length of road that it stands for."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from roadstate.data.limits import Limit
from roadstate.data.options import ReadOptions, Settled
from roadstate.data.readers import cells
from roadstate.data.readers.context import Context
from roadstate.data.readers.headers import KM_PER, says, scale
from roadstate.data.readers.opening import open_tables
from roadstate.data.readers.sites import unpadded
from roadstate.data.readers.table import Table
from roadstate.data.types import About, Site
from roadstate.errors import RoadstateError, some

KM_PER_MILE = 1.609344
LONGEST_KM = 1000
ROWS = Limit(100_000, "rows", "Use fewer routes.")
_COLUMNS = {
    "route": "route",
    "site": "site|sensor|station|detector|segment|link|tmc",
    "length": "length|distance|miles",
}
_FORM = "Give it the columns route,site,length_km (or length_miles), in driving order."


@dataclass(frozen=True, kw_only=True)
class Route:
    """n sites in driving order."""

    name: str
    sites: tuple[str, ...]
    lengths_km: np.ndarray
    """[n]"""
    metric: bool
    """Its file gave the lengths in a metric unit."""

    def columns(self, sites: Sequence[Site], elsewhere: Collection[str] = ()) -> np.ndarray:
        """[n]: each site's position among `sites`, or -1 for one that is only known from `elsewhere`."""
        return positions([self], sites, elsewhere)[0]


def positions(routes: Sequence[Route], sites: Sequence[Site], elsewhere: Collection[str] = ()) -> list[np.ndarray]:
    """`Route.columns` for each route. An id may have lost its leading zeros, if no other site could be meant."""
    exact = dict.fromkeys(elsewhere, -1) | {site.id: column for column, site in enumerate(sites)}
    spellings = Counter(map(unpadded, exact))
    loose = {unpadded(site): column for site, column in exact.items() if spellings[unpadded(site)] == 1}
    found = []
    for route in routes:
        if unknown := [site for site in route.sites if site not in exact and unpadded(site) not in loose]:
            raise RoadstateError(
                f"The route {route.name!r} passes {some(dict.fromkeys(unknown), 3)}, which the data does not have. "
                f"Use the data's own ids, such as {some((site.id for site in sites[:2]), 2)}."
            )
        found.append(np.array([exact[site] if site in exact else loose[unpadded(site)] for site in route.sites]))
    return found


def _roles(table: Table) -> dict[str, int]:
    """The length comes first, since `segment_length_km` is no site."""
    roles: dict[str, int] = {}
    for role in ("length", "site", "route"):
        free = [column for column in range(len(table.header)) if column not in roles.values()]
        found = [column for column in free if says(table.header[column], _COLUMNS[role])]
        exact = [column for column in found if table.header[column].casefold() == role]
        if not found:
            raise RoadstateError(f"{table.name} has no column for the {role}: it has {some(table.header)}. {_FORM}")
        roles[role] = (exact or found)[0]
    return roles


def _rows(table: Table, roles: dict[str, int], km_per_unit: float) -> pl.DataFrame:
    parts = []
    for batch in table.batches():
        route, site = (cells.names(batch.to_series(roles[role])) for role in ("route", "site"))
        lengths = cells.numbers(batch.to_series(roles["length"]), table.decimal)[0]
        parts.append(pl.DataFrame({"route": route, "site": site, "km": lengths * km_per_unit}))
        ROWS.check(sum(map(len, parts)), table.name)
    rows = pl.concat(parts).filter(pl.any_horizontal(pl.col("route", "site").is_not_null(), pl.col("km").is_not_nan()))
    for route, site, km in rows.iter_rows():
        if route is None or site is None:
            raise RoadstateError(f"{table.name} has a row with no {'site' if route else 'route'}. Fill in every row.")
        if not 0 < km <= LONGEST_KM:
            raise RoadstateError(
                f"{table.name} gives the site {site!r} of the route {route!r} no length from 0 to {LONGEST_KM:,} km. "
                "Give each site the length of road that it stands for."
            )
    return rows


def read_routes(path: str | Path) -> tuple[Route, ...]:
    """From a table of `route,site,length_km` or `length_miles`, in any form that readings may have."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise RoadstateError(f"There is no file {str(path)!r} of routes. Check the path.")
    tables = open_tables(path, Context(About(name=path.name), ReadOptions(), Settled()))
    if not tables:
        raise RoadstateError(f"{path.name} lists no route. {_FORM}")
    table = tables[0]
    roles = _roles(table)
    header = table.header[roles["length"]]
    if (km_per_unit := scale(header, KM_PER)) is None:
        raise RoadstateError(f"{path.name} gives no unit for {header!r}. Name it length_km or length_miles.")
    metric = km_per_unit in (1, 0.001)
    grouped = _rows(table, roles, km_per_unit).group_by("route", maintain_order=True).agg("site", "km")
    return tuple(
        Route(name=name, sites=tuple(sites), lengths_km=np.array(km), metric=metric)
        for name, sites, km in grouped.iter_rows()
    )

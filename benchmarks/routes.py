"""How often a route's 80% interval holds the travel time that the later readings give.

python benchmarks/routes.py metr-la [--model DIR] [--part validation]
python benchmarks/routes.py pems-corridor/

The routes run along the sites' road where they have positions, and else from each site to its nearest on one bearing.
"""

import argparse
from collections.abc import Iterator

import numpy as np

from roadstate.api.inputs import load, read_data
from roadstate.data.routes import KM_PER_MILE, Route
from roadstate.data.types import TimeTable
from roadstate.evaluation.delays import stretches
from roadstate.evaluation.driving import forecast_trips
from roadstate.reporting.coordinates import kilometres, starts

PARTS = {"validation": (0.7, 0.8), "test": (0.8, 1.0)}
SIZES = (3, 6, 12, 22)
"""The sites of a route."""
ROUTES_A_SIZE = 12
LONGEST_GAP_KM = 3


def _chain(first: int, km: np.ndarray, likeness: np.ndarray) -> list[int]:
    """Each next site is the most alike of those near that lie further from the first, so on the same carriageway."""
    chain = [first]
    while len(chain) < max(SIZES):
        gaps, reach = (np.linalg.norm(km - km[site], axis=1) for site in (chain[-1], first))
        ahead = np.flatnonzero((gaps < LONGEST_GAP_KM) & (reach > reach[chain[-1]] + 0.1))
        if not len(ahead):
            break
        chain.append(int(ahead[likeness[chain[-1], ahead].argmax()]))
    return chain


def _roads(data: TimeTable) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Columns in order, and their lengths. Sites that hardly ever report are left out, as a user would."""
    for road in stretches(data, ()):
        kept = data.present[:, road.columns].mean(axis=0) > data.present.mean() / 2
        yield road.columns[kept], np.gradient(((road.edges_km[1:] + road.edges_km[:-1]) / 2)[kept])
    if places := starts(data.sites):
        km = kilometres(np.array(list(places.values())))
        early = data.speed_mph[: data.grid.steps // 4]
        likeness = np.corrcoef(early[~np.isnan(early).any(axis=1)].T)
        for first in np.random.default_rng(0).permutation(len(km)):
            if len(chain := _chain(first, km, likeness)) > 1:
                along = np.append(0, np.linalg.norm(np.diff(km[chain], axis=0), axis=1).cumsum())
                yield np.array(chain), np.gradient(along)


def make_routes(data: TimeTable) -> list[Route]:
    """Up to ROUTES_A_SIZE of each size, named by it."""
    roads, routes = list(_roads(data)), []
    for size in sorted({min(size, max(len(columns) for columns, _ in roads)) for size in SIZES}):
        pieces = [
            (start, columns[start : start + size], lengths[start : start + size])
            for columns, lengths in roads
            for start in range(0, len(columns) - size + 1, size)
        ]
        for _, columns, lengths in sorted(pieces, key=lambda piece: piece[0])[:ROUTES_A_SIZE]:
            sites = tuple(data.sites[column].id for column in columns)
            routes.append(Route(name=f"{size} sites", sites=sites, lengths_km=lengths, metric=True))
    return routes


def driven(route: Route, speeds: np.ndarray, step_s: int) -> np.ndarray:
    """[T] minutes for leaving at each step. A reading holds for the step that ends at it; a gap gives NaN."""
    padded = np.vstack([speeds, np.full(speeds.shape[1], np.nan)])
    departure = np.arange(len(speeds)) * step_s / 60
    clock = departure.copy()
    for site, km in enumerate(route.lengths_km):
        pieces = int(np.ceil(km / 0.1))
        for _ in range(pieces):
            step = np.minimum(np.nan_to_num(clock * 60 // step_s + 1, nan=len(speeds)), len(speeds)).astype(int)
            clock += 60 * km / pieces / KM_PER_MILE / padded[step, site]
    return clock - departure


def trials(source: str, model_name: str, part: str) -> Iterator[tuple[Route, tuple, np.ndarray]]:
    """Each route, the arguments of `forecast_trips` for it, and the true minutes [D, 1 + H]."""
    model = load(model_name)
    data = read_data(source, {}, model)
    model = model.for_data(data)
    start, stop = (int(share * data.grid.steps) for share in PARTS[part])
    routes = make_routes(data)
    data = data.during(slice(stop))
    steps = np.arange(start, stop - max(model.task.horizon_steps))[::3]
    cells = data.grid.cells(steps[:, None], np.arange(data.grid.sites))
    quantiles = model.forecast(data, cells.ravel()).quantiles.reshape(*cells.shape, -1, 3)
    quantiles[~data.present[steps]] = np.nan
    for route in routes:
        columns = route.columns(data.sites)
        minutes = driven(route, data.speed_mph[:, columns], data.step_s)
        arguments = (
            route.lengths_km,
            model.task.horizons_min,
            data.speed_mph[steps][:, columns],
            quantiles[:, columns],
        )
        yield route, arguments, minutes[steps[:, None] + np.array([0, *model.task.horizon_steps])]


def report(found: list[tuple[Route, tuple, np.ndarray]]) -> None:
    """By size of route, and by departure: now, then each horizon. `as now` drives at the last readings."""
    for name in dict.fromkeys(route.name for route, _, _ in found):
        own = [trial for trial in found if trial[0].name == name]
        trips = np.concatenate([forecast_trips(*arguments) for _, arguments, _ in own])
        truth = np.concatenate([minutes for _, _, minutes in own])
        as_now = np.concatenate([(60 * km / KM_PER_MILE / now).sum(axis=1) for _, (km, _, now, _), _ in own])
        known = ~np.isnan(truth + trips[..., 1] + as_now[:, None])
        low, median, high = np.moveaxis(trips, -1, 0)
        figures = {
            "coverage": (low <= truth) & (truth <= high),
            "above": truth > high,
            "MAE": np.abs(median - truth),
            "as now": np.abs(as_now[:, None] - truth),
        }
        km = np.mean([route.lengths_km.sum() for route, _, _ in own])
        parts = (
            f"{key} {' '.join(f'{x:.2f}' for x in np.mean(one, axis=0, where=known))}" for key, one in figures.items()
        )
        print(f"{name}, {km:.0f} km, {np.nanmean(truth):.0f} min, n {known[:, 0].sum():,}:", " | ".join(parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--model", default="pretrained")
    parser.add_argument("--part", choices=PARTS, default="test")
    arguments = parser.parse_args()
    report(list(trials(arguments.data, arguments.model, arguments.part)))


if __name__ == "__main__":
    main()

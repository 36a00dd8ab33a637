"""Where the sites are, and which of them cannot be where they are said to be. N points."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from roadstate.data.types import Site
from roadstate.models.model import Model

KM_PER_DEGREE = 111.2
FAR_KM = 100
FAR_SPREADS = 8
Point = tuple[float, float]
_PLACE = ("latitude", "longitude", "end_latitude", "end_longitude")


def _described(site: Site, fitted: Site | None) -> Site:
    if fitted is None:
        return site
    place = fitted if None in (site.latitude, site.longitude) else site
    return replace(site, name=site.name or fitted.name, **{name: getattr(place, name) for name in _PLACE})


def described_sites(sites: Sequence[Site], model: Model) -> list[Site]:
    """With the new data's names and coordinates, or else those that the model was fitted with."""
    fitted = {site.id: site for site in model.training.seen.sites}
    return [_described(site, fitted.get(site.id)) for site in sites]


def starts(sites: Sequence[Site]) -> dict[int, Point]:
    """Latitude and longitude by position among the sites, for those that have both."""
    pairs = ((site.latitude, site.longitude) for site in sites)
    return {
        number: (north, east) for number, (north, east) in enumerate(pairs) if north is not None and east is not None
    }


def ends(sites: Sequence[Site]) -> dict[int, Point]:
    """As `starts`, for the far ends of links."""
    pairs = ((site.end_latitude, site.end_longitude) for site in sites)
    return {
        number: (north, east) for number, (north, east) in enumerate(pairs) if north is not None and east is not None
    }


def kilometres(points: np.ndarray) -> np.ndarray:
    """[N, 2] degrees as km north and east of their middle, also across the date line."""
    latitude = np.median(points[:, 0])
    east = (points[:, 1] - np.quantile(points[:, 1], 0.5, method="lower") + 180) % 360 - 180
    return KM_PER_DEGREE * np.stack([points[:, 0] - latitude, east * np.cos(np.radians(latitude))], axis=1)


def _far(points: np.ndarray) -> np.ndarray:
    """[N] bool: at 0, 0, or many times further from the middle than most."""
    is_far = np.abs(points).sum(axis=1) == 0
    if np.count_nonzero(~is_far) > 2:
        distances = np.linalg.norm(kilometres(points[~is_far]), axis=1)
        reach = max(FAR_KM, FAR_SPREADS * np.quantile(distances, 0.75, method="lower"))
        is_far[np.flatnonzero(~is_far)] = distances > reach
    return is_far


def misplaced(sites: Sequence[Site]) -> dict[int, str]:
    """By position, the sites with a coordinate that would collapse a map of the others, and what is wrong with it."""
    points = [*starts(sites).items(), *ends(sites).items()]
    is_far = _far(np.array([point for _, point in points]).reshape(-1, 2))
    faults = [pair for pair, far in zip(points, is_far, strict=True) if far]
    return {number: f"{north:g}, {east:g} is far from the other sites" for number, (north, east) in reversed(faults)}

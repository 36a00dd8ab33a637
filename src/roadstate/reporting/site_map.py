"""Sites placed on a plain map: north up, one scale in both directions, no tiles."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from roadstate.data.types import Site
from roadstate.reporting.coordinates import ends, kilometres, starts

WIDTH, MARGIN = 600, 44
HEIGHTS = (200, 520)
LEAST_KM = 0.5
"""The map is at least this wide, so that a lone site has a scale too."""
ALONG = 0.33
"""A link's mark lies so far along it, apart from that of the other direction."""
LABELLED_SITES = 30
LABEL_LETTERS, LETTER_WIDTH, LINE_HEIGHT = 28, 10, 20


@dataclass(frozen=True)
class Label:
    """A site's name, beside its mark."""

    text: str
    x: float
    y: float
    anchor: str


@dataclass(frozen=True, kw_only=True)
class SiteMap:
    """In the units of an SVG that is WIDTH wide."""

    width: int = WIDTH
    height: int
    points: dict[int, tuple[float, float]]
    """By position among the sites; those without coordinates are left out. A link's is on the way to its end."""
    links: list[list[float]]
    """x and y of both ends of each link that has two."""
    radius: float
    labels: list[Label]
    bar: float
    bar_km: float


def _labels(texts: dict[int, str], points: dict[int, tuple[float, float]], radius: float) -> list[Label]:
    """Each name goes beside, under or over its mark, or is left out where it would cover another."""
    taken = [(x - radius, x + radius, y) for x, y in points.values()]
    labels = []
    for number, (x, y) in points.items():
        text = texts[number] if len(texts[number]) <= LABEL_LETTERS else texts[number][: LABEL_LETTERS - 1] + "…"
        size, gap = LETTER_WIDTH * sum(1 + (letter >= "\u2e80") for letter in text), radius + 10
        places = [("start", x + gap, y), ("end", x - gap, y)]
        places += [("start", x - radius, y + shift) for shift in (gap + 5, -gap - 5)]
        for anchor, start, line in places:
            left = start - size * (anchor == "end")
            hits = any(left < end and begin < left + size and abs(line - at) < LINE_HEIGHT for begin, end, at in taken)
            if not hits and 0 <= left <= WIDTH - size:
                taken.append((left, left + size, line))
                labels.append(Label(text, round(start, 1), round(line, 1), anchor))
                break
    return labels


def site_map(sites: Sequence[Site], without: Collection[int] = ()) -> SiteMap | None:
    """An equirectangular map about the sites' middle latitude. None if no other site than `without` has coordinates."""
    placed = {number: point for number, point in starts(sites).items() if number not in without}
    if not placed:
        return None
    far_ends = ends(sites)
    degrees = np.array([*placed.values(), *(far_ends.get(number, point) for number, point in placed.items())])
    km = kilometres(degrees)[:, ::-1] * (1, -1)
    km -= (km.min(axis=0) + km.max(axis=0)) / 2
    extent = np.maximum(np.ptp(km, axis=0), (LEAST_KM, 1e-9))
    scale = float(((np.array([WIDTH, HEIGHTS[1]]) - 2 * MARGIN) / extent).min())
    height = int(np.clip(extent[1] * scale + 2 * MARGIN, *HEIGHTS))
    start, end = np.split(km * scale + (WIDTH / 2, height / 2), 2)
    links = np.hstack([start, end])[(start != end).any(axis=1)].round(1).tolist()
    places = (start + ALONG * (end - start)).round(1).tolist()
    points = {number: (x, y) for number, (x, y) in zip(placed, places, strict=True)}
    few = len(points) <= LABELLED_SITES
    radius = 10 if few else 6
    texts = {number: sites[number].name or sites[number].id for number in placed}
    room = WIDTH / 4 / scale
    bar_km = max(length for step in (1, 2, 5) if (length := step * 10 ** np.floor(np.log10(room))) <= room * 1.001)
    return SiteMap(
        height=height + LINE_HEIGHT,
        points=points,
        links=links,
        radius=radius,
        labels=_labels(texts, points, radius) if few else [],
        bar=round(bar_km * scale, 1),
        bar_km=float(bar_km),
    )

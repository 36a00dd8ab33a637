"""The coming weather as features, beside what it means for a road in its present state. B samples, L leads.

A forecast's temperatures count by their change, so that its bias at the site does no harm.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from roadstate.data.forecasts.channels import ISSUED, leads_of
from roadstate.features.blocks import Block
from roadstate.features.weather.fading import mean_of_known
from roadstate.features.weather.physics import log_precipitation
from roadstate.features.weather.record import Record, Schema, tabulated
from roadstate.features.weather.temperature import swing, temperature_now

COLD_BELOW_C = 1.0
_PRESENT = ("road", "air", "dew", "swing")


def _at_lead(leads: dict[int, np.ndarray], hours: float, count: int) -> np.ndarray:
    """[B]: on the line between the nearest leads that each sample has, before and after. NaN beyond them."""
    before = np.full((2, count), np.nan, np.float32)
    after = np.full((2, count), np.nan, np.float32)
    for side, order in ((before, sorted(leads)), (after, sorted(leads, reverse=True))):
        for lead_h in order:
            if lead_h <= hours if side is before else lead_h >= hours:
                known = ~np.isnan(leads[lead_h])
                side[0, known] = lead_h
                side[1, known] = leads[lead_h][known]
    share = (hours - before[0]) / np.maximum(after[0] - before[0], 1e-6)
    return before[1] + share * (after[1] - before[1])


class Outlook:
    """The forecasts that stood at some cells."""

    def __init__(self, record: Record, cells: np.ndarray, kind: str = ISSUED) -> None:
        self._record = record
        self._kind = kind
        self._where = record.data.grid.locate(cells)
        self._count = len(cells)
        self.now = dict(zip(_PRESENT, _present(record.schema).gather(record, cells).astype(np.float32).T, strict=True))

    def _leads(self, role: str) -> dict[int, np.ndarray]:
        leads = leads_of(self._record.data, role, self._kind)
        return {lead_h: values[self._where] for lead_h, values in leads.items()}

    def change(self, role: str, hours: float) -> np.ndarray:
        """[B] in °C: from the forecast's own value for now, or else from the site's reading."""
        leads = self._leads(role)
        start = leads.get(0, self.now[role])
        leads[0] = np.where(np.isnan(start), self.now[role], start)
        return _at_lead(leads, hours, self._count) - leads[0]

    def rate(self, hours: float) -> np.ndarray:
        """[B] in mm an hour: the precipitation in the hour that ends then."""
        return _at_lead(self._leads("precipitation"), hours, self._count)

    def mean_rate(self, hours: float) -> np.ndarray:
        """[B] in mm an hour: from now until then."""
        return mean_of_known([self.rate(lead_h) for lead_h in range(1, int(np.ceil(hours)) + 1)])


def _present(schema: Schema) -> Block[Record]:
    def values(record: Record) -> Iterator[np.ndarray]:
        for role in ("road", "air", "dew"):
            yield temperature_now(record, role)
        yield swing(record)

    return tabulated((f"present {name}" for name in _PRESENT), schema.reach, values)


def _weather_features(outlook: Outlook, horizons_min: Sequence[int]) -> Iterator[tuple[str, np.ndarray]]:
    now = outlook.now
    ground = np.where(np.isnan(now["road"]), now["air"], now["road"])
    yield "road", now["road"]
    yield "air", now["air"]
    yield "road above dew", now["road"] - now["dew"]
    for minutes in horizons_min:
        hours = minutes / 60
        warming = outlook.change("air", hours)
        moistening = outlook.change("dew", hours)
        amount = log_precipitation(outlook.mean_rate(hours))
        yield f"air's change in {minutes} min", warming
        yield f"air's change in {minutes} min, in swings", warming / now["swing"]
        yield f"dew point's change in {minutes} min", moistening
        yield f"air in {minutes} min", now["air"] + warming
        yield f"ground in {minutes} min", ground + warming
        yield f"ground above dew in {minutes} min", ground + warming - now["dew"] - moistening
        yield f"precipitation within {minutes} min", amount
        yield f"precipitation in {minutes} min", log_precipitation(outlook.rate(hours))
        yield f"snow within {minutes} min", amount * (now["air"] + warming < COLD_BELOW_C)
        yield f"precipitation's rise within {minutes} min", amount - log_precipitation(outlook.rate(0))


def coming_block(schema: Schema, horizons_min: Sequence[int], kind: str = ISSUED) -> Block[Record]:
    """For these horizons, which all lie after 0. What the forecast lacks is NaN."""
    blank = Outlook(Record.blank(schema), np.zeros(1, np.int64))
    names = tuple(name for name, _ in _weather_features(blank, horizons_min))

    def gather(record: Record, cells: np.ndarray) -> np.ndarray:
        features = _weather_features(Outlook(record, cells, kind), horizons_min)
        return np.column_stack([values for _, values in features])

    return Block(names, schema.reach, gather)


def road_block(schema: Schema) -> Block[Record]:
    """The little of the road's recent past that decides what the coming weather will do to it."""

    def values(record: Record) -> Iterator[np.ndarray]:
        nearest = record.rings["nearest"]
        falling = nearest.mean_or_own(record.precipitation())
        yield falling
        yield schema.fading.mean(falling, 3)
        yield record.slippery()
        yield nearest.mean(record.slippery())
        yield schema.fading.mean(record.slippery(), 8)
        yield schema.fading.mean(record.slippery(), 72)

    names = (
        "falling nearby",
        "falling nearby over 3 h",
        "slippery",
        "slippery nearby",
        "slippery over 8 h",
        "slippery over 72 h",
    )
    return tabulated(names, schema.reach, values)

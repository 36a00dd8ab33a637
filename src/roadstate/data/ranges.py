"""The values that each physical quantity can take. Readers mask what lies outside, and validation checks it."""

import re
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Range:
    """Bounds, both inclusive, for the fields whose names match `pattern`."""

    quantity: str
    pattern: str
    low: float
    high: float

    def outside(self, values: np.ndarray) -> np.ndarray:
        """Where values are impossible. A missing value is not."""
        return (values < self.low) | (values > self.high)


SPEED = Range("speed", "^speed_mph$", 0, 150)
LATITUDE = Range("latitude", "^latitude$", -90, 90)
LONGITUDE = Range("longitude", "^longitude$", -180, 180)

RANGES = (
    SPEED,
    Range("air temperature", "(^|_)air_?te?mp.*_c$", -60, 60),
    Range("dew point", "(^|_)dew.*_c$", -60, 40),
    Range("road or ground temperature", "temp.*_c$", -60, 85),
    Range("wind direction", "(^|_)wind_?dir", 0, 360),
    Range("wind speed", "(^|_)(wind|gust).*(spd|speed|gust).*_(ms|m_s)$", 0, 75),
    Range("wind speed", "(^|_)(wind.*(spd|speed)|gust)", 0, 270),
    Range("precipitation", "(prcp|precip|rain|snowfall).*_(mm|mm_h|cm|in)$", 0, 300),
    Range("visibility", "visibility", 0, 500_000),
    Range("humidity", "humidity", 0, 105),
    Range("grip", "(grip|friction).*[ck]oef", 0, 1.5),
    Range("grip", "grip|friction", 0, 100),
)
"""The first match counts. Names are as the reader gives them: lower case, and temperatures end in `_c`."""

_DIFFERENCE = re.compile("(^|_)(change|delta|diff|difference|trend|anomaly|error)(_|$)")


def range_of(field: str) -> Range | None:
    """The bounds of a continuous field, if its name tells the quantity."""
    if _DIFFERENCE.search(field):
        return None
    return next((bounds for bounds in RANGES if re.search(bounds.pattern, field)), None)

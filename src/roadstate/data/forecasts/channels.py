"""The coming weather as channels of a time table. T steps, S sites.

`forecast_2h_air_temp_c` at step t is the air temperature at t + 2 h, by the newest forecast that had been issued
at t. The collector stores such columns, and `with_forecast` makes them from a file.
"""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np

from roadstate.data.types import TimeTable

QUANTITIES = {"air": "air_temp_c", "dew": "dew_point_c", "precipitation": "precipitation_mm"}
"""By role. Precipitation is the amount in the hour that ends at the lead."""
ISSUED, UNDATED = "forecast", "undated_forecast"
"""Channels of the second kind may have been issued after their step. They serve for training alone."""
_CHANNEL = re.compile(rf"({ISSUED}|{UNDATED})_(\d+)h_({'|'.join(QUANTITIES.values())})")

Purpose = Literal["latest", "every step", "fit"]
"""What a forecast file is read for: answers at the last step, answers at every step, or a fit."""
Leads = dict[int, np.ndarray]
"""One quantity by the hours ahead, each [T, S]."""


def channel_name(role: str, lead_h: int, kind: str = ISSUED) -> str:
    """As in `forecast_2h_air_temp_c`."""
    return f"{kind}_{lead_h}h_{QUANTITIES[role]}"


def forecast_channels(names: Iterable[str]) -> tuple[str, ...]:
    """Those of the names that hold the coming weather."""
    return tuple(name for name in names if _CHANNEL.fullmatch(name))


def leads_of(data: TimeTable, role: str, kind: str = ISSUED) -> Leads:
    """What the table has of one quantity, the nearest first."""
    leads = {}
    for name, values in data.numbers.items():
        found = _CHANNEL.fullmatch(name)
        if found and found[1] == kind and found[3] == QUANTITIES[role]:
            leads[int(found[2])] = values
    return dict(sorted(leads.items()))


def has_forecast(data: TimeTable, cells: np.ndarray, kind: str = ISSUED) -> np.ndarray:
    """[N] bool: something is known of the weather after the cell's step."""
    known = np.zeros(len(cells), bool)
    steps, sites = data.grid.locate(cells)
    for role in QUANTITIES:
        for lead_h, values in leads_of(data, role, kind).items():
            if lead_h:
                known |= ~np.isnan(values[steps, sites])
    return known

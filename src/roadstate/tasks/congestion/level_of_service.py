"""Level of service: a class for each speed, by its share of the site's free-flow speed.

A freeway has the MTP paper's bounds of 40 and 60 mph at 65 mph, to scale. A street has the Highway Capacity
Manual's bounds between levels D and E, and between B and C.
"""

import numpy as np

CLASSES = ("low", "moderate", "high")
FREEWAY_FROM_MPH = 50.0
PAPER_MPH = 65.0
HIGH_BELOW_MPH = 40.0
LOW_ABOVE_MPH = 60.0
"""A freeway's bounds at a free-flow speed of PAPER_MPH."""
STREET_HIGH_SHARE = 0.40
STREET_LOW_SHARE = 0.67
_HAIR_MPH = 1e-6
"""A speed on a street's bound belongs to the slower class, also after rounding in the change of units."""


def class_bounds(free_flow_mph: np.ndarray, *, streets: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """`high` is below the first and `low` above the second. Without `streets`, every road has a freeway's bounds."""
    is_street = streets & (free_flow_mph < FREEWAY_FROM_MPH)
    high = np.where(
        is_street, STREET_HIGH_SHARE * free_flow_mph + _HAIR_MPH, HIGH_BELOW_MPH * free_flow_mph / PAPER_MPH
    )
    low = np.where(is_street, STREET_LOW_SHARE * free_flow_mph + _HAIR_MPH, LOW_ABOVE_MPH * free_flow_mph / PAPER_MPH)
    return high, low


def level_of_service(speed_mph: np.ndarray, free_flow_mph: np.ndarray, *, streets: bool = True) -> np.ndarray:
    """Codes into CLASSES; -1 where either speed is unknown. The two broadcast."""
    high, low = class_bounds(free_flow_mph, streets=streets)
    codes = (speed_mph <= low).astype(np.int8)
    codes += speed_mph < high
    codes[np.isnan(speed_mph) | np.isnan(free_flow_mph)] = -1
    return codes

"""Public holidays, on which traffic is that of a Sunday."""

import numpy as np

from roadstate.errors import RoadstateError

MARGIN = np.timedelta64(40, "D")
"""The usual day looks back, and a forecast ahead, past the ends of a table."""


def public_holidays(country: str, first: np.datetime64, last: np.datetime64) -> np.ndarray:
    """Days since 1970, around two times. `country` is an ISO 3166 code, with or without a region: US, DE-BY."""
    import holidays

    code, _, region = country.upper().partition("-")
    since, until = np.array([first - MARGIN, last + MARGIN], "datetime64[Y]").astype(np.int64) + 1970
    years = range(since, until + 1)
    try:
        dates = holidays.country_holidays(code, subdiv=region or None, years=years)
    except NotImplementedError:
        raise RoadstateError(
            f"No holidays are known for {country!r}. Give a country's code, such as US or DE-BY."
        ) from None
    return np.array(sorted(dates), "datetime64[D]").astype(np.int64)

"""The present moment of a network of sites, which no one clock may set."""

import numpy as np

REPORTING_WITHIN_S = 3600


def bulk_time(last_s: np.ndarray, step_s: int) -> int:
    """The latest time that a quarter of the reporting sites have reached, from [S] each site's last time.

    Sites that fell silent long before the others have no say, and of three or more sites one alone has none.
    """
    newest = np.sort(last_s)[::-1]
    least = 2 if len(newest) > 2 else 1
    front = newest[max(least, len(newest) // 20) - 1]
    reporting = int(np.count_nonzero(newest >= front - max(REPORTING_WITHIN_S, step_s)))
    return int(newest[max(least, reporting // 4) - 1])


def present_time(last_s: np.ndarray, times_s: np.ndarray, step_s: int) -> int:
    """As `bulk_time`. But among four sites or fewer, one is believed if the readings' `times_s` go on with no jump."""
    bulk = bulk_time(last_s, step_s)
    later = np.unique(times_s[times_s >= bulk])
    return int(later[-1]) if len(last_s) <= 4 and len(later) and (np.diff(later) <= 2 * step_s).all() else bulk

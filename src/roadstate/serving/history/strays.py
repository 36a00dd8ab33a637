"""Where the record ends and what time it is, when a wrong clock may have dated some readings in the future."""

import numpy as np

from roadstate.data.bulk import present_time
from roadstate.serving.history.catalogue import Catalogue
from roadstate.serving.history.steps import load_step
from roadstate.serving.store import Store

GAP_S = 86_400
"""Steps that are further apart than this belong to different runs."""
FEW_STEPS = 3


def end_of_record(store: Store) -> int | None:
    """The last step of the last run that is no stray.

    A stray shows two of three signs against the run before it: it is short, it has under half the sites, and that
    run has gone on growing since. So a feed that returns after days is followed at once, and one that sends a step
    of the year 2099 is followed again as soon as it sends the next real one.
    """
    steps = np.array(store.rows("SELECT time, sites, arrived FROM steps ORDER BY time"))
    if not len(steps):
        return None
    runs = np.split(steps, np.flatnonzero(np.diff(steps[:, 0]) > GAP_S) + 1)
    current = runs[0]
    for run in runs[1:]:
        is_short = len(run) < FEW_STEPS
        is_narrow = 2 * run[:, 1].max() < current[-FEW_STEPS:, 1].max()
        is_overtaken = current[0, 2] <= run[0, 2] < current[:, 2].max()
        if sum([is_short, is_narrow, is_overtaken]) < 2:
            current = run
    return int(current[-1, 0])


def present_moment(store: Store, catalogue: Catalogue, end: int) -> int:
    """The time of the bulk of the sites, as `predict --latest` finds it, among the last day's steps up to `end`."""
    query = "SELECT time FROM steps WHERE time BETWEEN ? AND ? ORDER BY time DESC"
    times = np.array(store.rows(query, end - GAP_S, end))[:, 0]
    lasts = np.full(len(catalogue.sites), times[-1] - GAP_S)
    for time in times.tolist():
        step = load_step(store, time, len(lasts))
        assert step is not None
        lasts[step.heard & (lasts < time)] = time
        if (lasts >= time).all():
            break
    return max(present_time(lasts, times, catalogue.step_s), int(times[-1]))

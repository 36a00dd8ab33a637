"""The steps of a time table between two times that a user wrote."""

import numpy as np

from roadstate.data.grid_columns import time_text
from roadstate.data.options import ReadOptions, Settled
from roadstate.data.readers.context import Context
from roadstate.data.readers.dates import flag_time
from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError


def _first_step_from(data: TimeTable, time: object, flag: str) -> int:
    """A time with no offset is by the sites' clock."""
    context = Context(data.about, ReadOptions(), Settled.parse(data.about.options))
    seconds, offset = flag_time(str(time), flag, context)
    clock = data.times.astype("datetime64[s]").astype(np.int64)
    if not np.isnan(offset):
        if data.utc_offsets_s is None:
            raise RoadstateError(f"{flag} has a zone, but {data.about.name} has none. Write it by the data's clock.")
        clock = clock - data.utc_offsets_s + offset
    return int(np.searchsorted(np.maximum.accumulate(clock), seconds))


def steps_between(data: TimeTable, test_from: str | None, until: str | None) -> slice:
    """From the one time on, and before the other. A span with no step is refused."""
    start = _first_step_from(data, test_from, "--test-from") if test_from else 0
    stop = _first_step_from(data, until, "--until") if until else data.grid.steps
    if start >= stop:
        asked = " and ".join(f"{word} {time}" for word, time in (("from", test_from), ("before", until)) if time)
        raise RoadstateError(
            f"{data.about.name} runs from {time_text(data, 0)} to {time_text(data, -1)}, so it has no reading "
            f"{asked}. Give a span within it."
        )
    return slice(start, stop)

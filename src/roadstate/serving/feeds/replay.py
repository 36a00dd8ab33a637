"""A record, played into the service faster than life."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from roadstate.api.inputs import read_data
from roadstate.data.grid_columns import time_text
from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.serving.forecasting import look_back_s
from roadstate.serving.history.steps import running_times
from roadstate.serving.past import DAY_S
from roadstate.serving.service import Service
from roadstate.serving.usual import DAYS

DEFAULT_START = 0.8
"""Where in the record it begins: a model that was fitted on it has not seen the last fifth."""


def _start(record: TimeTable, given: str | None) -> int:
    if given is None:
        return int(DEFAULT_START * (len(record.times) - 1))
    try:
        start = np.datetime64(datetime.fromisoformat(given).replace(tzinfo=None))
    except ValueError:
        raise RoadstateError(f"--replay-from {given!r} is no time. Write it like 2024-01-31 06:00.") from None
    if not record.times[0] <= start <= record.times[-1]:
        span = f"{time_text(record, 0)} to {time_text(record, -1)}"
        raise RoadstateError(f"{record.about.name} runs from {span}. Give --replay-from a time in that span.")
    return int((record.times >= start).argmax())


def _part(record: TimeTable, steps: slice) -> TimeTable:
    """With the paths of its own frames only."""
    part = record.during(steps)
    if part.frames is None:
        return part
    used, codes = np.unique(np.append(-1, part.frames), return_inverse=True)
    frames = (codes[1:] - 1).reshape(part.frames.shape).astype(np.int32)
    return replace(part, frames=frames, frame_paths=tuple(record.frame_paths[code] for code in used[1:]))


class Replay:
    """The weeks before its start are stored at once, as history. In a store that it has played to, it resumes."""

    def __init__(self, service: Service, data: str, start: str | None) -> None:
        record = read_data(data, service.options, service.model, part=True)
        assert isinstance(record, TimeTable)
        self.service, self.record = service, record
        store = service.store
        first = _start(record, start)
        if service.outlook and store.fact("replay") != record.about.name:
            raise RoadstateError(
                f"{store.folder} holds other readings, which a replay would spoil. Give a new --store."
            )
        with store.transaction():
            store.set_fact("replay", record.about.name)
        has_readings = np.flatnonzero(record.present.any(axis=1))
        played = (
            int(np.searchsorted(running_times(record), service.outlook.issue.time, "right")) if service.outlook else 0
        )
        if start and first < played - 1:
            raise RoadstateError(f"{store.folder} has been played past {start}. Give a new --store to see it again.")
        if start or not played:
            first = max(first, int(has_readings[0]))
            reach = max(look_back_s(service.model), DAYS * DAY_S) // record.step_s
            self._play(slice(max(first - reach, played), first + 1))
            played = first + 1
        self._next = played

    def advance(self) -> None:
        """Play one step, if any is left."""
        if self._next < len(self.record.times):
            self._play(slice(self._next, self._next + 1))
            self._next += 1
        self.service.is_replay_over = self._next >= len(self.record.times)

    def _play(self, steps: slice) -> None:
        self.service.receive_table(_part(self.record, steps))

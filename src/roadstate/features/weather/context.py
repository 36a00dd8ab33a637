"""What lies beyond a sample's window: older readings, other sites and the time of day. T steps, S sites."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from roadstate.features.blocks import Block
from roadstate.features.calendar import calendar
from roadstate.features.weather.fields import Column
from roadstate.features.weather.physics import ground_temperature
from roadstate.features.weather.record import Record, Schema, tabulated

MEMORY_H = (1.5, 6.0, 24.0)
LONGEST_H = 48.0
"""An event that is longer ago counts as none."""

Events = dict[str, Callable[[Record], np.ndarray]]
"""By name, where each happens: [T, S] bool."""

WEATHER_EVENTS: Events = {
    "thaw": lambda record: ground_temperature(record.data, record.schema.roles) > 0.5,
    "frost": lambda record: ground_temperature(record.data, record.schema.roles) < -0.5,
    "precipitation": lambda record: record.reading("precipitation") > 0,
}


def _is_in_class(code: int, record: Record) -> np.ndarray:
    return record.state() == code


def _has_changed(record: Record) -> np.ndarray:
    now = record.state()[1:]
    before = record.state()[:-1]
    changed = np.zeros(record.data.grid.shape, bool)
    changed[1:] = (now != before) & (now >= 0) & (before >= 0)
    return changed


def state_events(classes: Sequence[str]) -> Events:
    """The road is in each class, and it has just changed."""
    events: Events = {name: partial(_is_in_class, code) for code, name in enumerate(classes)}
    return events | {"change of state": _has_changed}


def _signals(record: Record) -> Iterator[np.ndarray]:
    return (record.table.signal(place) for place, column in enumerate(record.columns) if column.common)


def _fading_means(hours: float, record: Record) -> Iterator[np.ndarray]:
    return (record.schema.fading.mean(signal, hours) for signal in _signals(record))


def _network_mean(record: Record, signal: np.ndarray) -> np.ndarray:
    return record.schema.fading.mean(signal, MEMORY_H[0], pooled=True)


def _nearby_means(record: Record) -> Iterator[np.ndarray]:
    return (record.rings["nearest"].mean(signal, _network_mean(record, signal)) for signal in _signals(record))


def _recency(events: Events, record: Record) -> Iterator[np.ndarray]:
    for happens in events.values():
        since = record.schema.fading.hours_since(happens(record), LONGEST_H)
        yield np.log((1 + LONGEST_H) / (1 + since)) / 2


def _network_block(names: tuple[str, ...], look_back: int) -> Block[Record]:
    """It is the same at every site, so that it is kept once for each step."""

    def gather(record: Record, cells: np.ndarray) -> np.ndarray:
        if names not in record.kept:
            table = np.empty((record.data.grid.steps, len(names)), np.float32)
            for place, signal in enumerate(_signals(record)):
                table[:, place] = _network_mean(record, signal)[:, 0]
            record.kept[names] = table
        return record.kept[names][record.data.grid.step_of(cells)]

    return Block(names, look_back, gather)


def context_blocks(columns: Sequence[Column], events: Events, schema: Schema) -> list[Block[Record]]:
    """Each common column's fading means, its mean next door and over the network, and the time since events."""
    common = [column.name for column in columns if column.common]
    fading = [
        tabulated((f"{name}, over {hours:g} h" for name in common), schema.reach, partial(_fading_means, hours))
        for hours in MEMORY_H
    ]
    event_steps = math.ceil(3600 * LONGEST_H / schema.step_s)
    return [
        *fading,
        tabulated((f"{name}, nearby" for name in common), schema.reach, _nearby_means),
        tabulated((f"recent {name}" for name in events), event_steps, partial(_recency, events)),
        _network_block(tuple(f"{name}, whole network" for name in common), schema.reach),
    ]


def _time_of_day(record: Record, cells: np.ndarray) -> np.ndarray:
    day_share, _ = calendar(record.data.times[record.data.grid.step_of(cells)])
    angle = 2 * np.float32(np.pi) * day_share
    return np.stack([np.sin(angle), np.cos(angle)], axis=1)


TIME_OF_DAY = Block(("time of day, sine", "time of day, cosine"), 0, _time_of_day)

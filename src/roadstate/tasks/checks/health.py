"""Whether a site's readings can be relied on. None is doubted for being slow or rare. T steps, S sites."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.tasks.timeline import recent_counts

STUCK_S = 6 * 3600
STEADY_STUCK_S = 48 * 3600
"""For a site that often sent one value for STUCK_S in training, as a quiet road with whole numbers does."""
FEWEST_STEPS = 24
READ_SHARE = 0.75
"""Of those steps, so many must have a reading."""
OFTEN = 0.1


@dataclass(frozen=True)
class Sensor:
    """Channels that stand still together only if something has failed."""

    channels: Sequence[np.ndarray]
    """[T, S] each. The first must have been read."""
    resting: np.ndarray | None = None
    """[S]: the value that a feed sends for an empty road, and may send all night."""
    is_slow: bool = False
    """It may rightly stand still for hours, as one thermometer does."""


def stuck_steps(step_s: int, *, steady: bool) -> int:
    """For how many steps a sensor must have sent one value."""
    return max((STEADY_STUCK_S if steady else STUCK_S) // step_s, FEWEST_STEPS)


def _running(extreme: np.ufunc, values: np.ndarray, length: int) -> np.ndarray:
    """The extreme of each step and those before it, in a window that doubles until it is `length` long."""
    found = values.astype(np.float32)
    covered = 1
    while covered < min(length, len(values)):
        shift = min(covered, length - covered)
        found[shift:] = extreme(found[shift:], found[:-shift])
        covered += shift
    return found


def readings_within(read: np.ndarray, steps: slice, length: int) -> np.ndarray:
    """[steps, S]: how many of each step and the `length - 1` before it are marked in `read` [T, S]."""
    return recent_counts(read[max(steps.start - length + 1, 0) : steps.stop], length)[steps.start - steps.stop :]


def short_history(data: TimeTable, steps: slice, window: int, needed: int) -> np.ndarray:
    """[steps, S] bool: over half of the window is missing, or readings began or resumed under `needed` steps ago."""
    older = readings_within(data.present, steps, 2 * needed)
    if needed > 1:
        older -= readings_within(data.present, steps, needed - 1)
    return (older == 0) | (2 * readings_within(data.present, steps, window) < window)


def _unchanged(sensor: Sensor, steps: slice, columns: np.ndarray, length: int) -> np.ndarray:
    """[steps, columns] bool: for `length` steps the sensor reported, and none of its channels changed."""
    rows = slice(max(steps.start - length + 1, 0), steps.stop)
    wanted = slice(steps.start - steps.stop, None)
    found = recent_counts(~np.isnan(sensor.channels[0][rows][:, columns]), length)[wanted] >= READ_SHARE * length
    for channel in sensor.channels:
        doubted = np.flatnonzero(found.any(axis=0))
        values = channel[rows][:, columns[doubted]]
        found[:, doubted] &= ~(_running(np.fmax, values, length) > _running(np.fmin, values, length))[wanted]
    return found


def stuck(sensors: Sequence[Sensor], data: TimeTable, steps: slice, steady: np.ndarray) -> np.ndarray:
    """[steps, S] bool. `steady` [S] marks the sites at which hours of one value are no surprise."""
    found = np.zeros((steps.stop - steps.start, data.grid.sites), bool)
    for sensor in sensors:
        briefly = _unchanged(sensor, steps, np.arange(data.grid.sites), stuck_steps(data.step_s, steady=False))
        doubted = np.flatnonzero(briefly.any(axis=0))
        is_excused = np.tile(steady[doubted] | sensor.is_slow, (len(found), 1))
        if sensor.resting is not None:
            values = sensor.channels[0][steps][:, doubted]
            is_excused |= ~np.isnan(sensor.resting[doubted]) & (np.isnan(values) | (values == sensor.resting[doubted]))
        for_days = _unchanged(sensor, steps, doubted, stuck_steps(data.step_s, steady=True))
        found[:, doubted] |= briefly[:, doubted] & (for_days | ~is_excused)
    return found


def steady_sites(sensors: Sequence[Sensor], data: TimeTable) -> np.ndarray:
    """[S] bool: the site would be taken for stuck on many of these days."""
    steps = slice(0, data.grid.steps)
    days = np.arange(0, data.grid.steps, max(round(data.steps_per_day), 1))
    doubted = stuck(sensors, data, steps, np.zeros(data.grid.sites, bool))
    return np.logical_or.reduceat(doubted, days).sum(axis=0) > OFTEN * len(days)


def just_dropped(data: TimeTable, steps: slice, fresh_steps: int) -> np.ndarray:
    """[steps, S] bool: the last thing that the sensor sent is a 0, and its last real reading is still fresh."""
    found = np.zeros((steps.stop - steps.start, data.grid.sites), bool)
    if data.zeros is None:
        return found
    rows = slice(max(steps.start - fresh_steps, 0), steps.stop)
    step = np.arange(rows.start, rows.stop, dtype=np.int32)[:, None]
    last_zero = np.maximum.accumulate(np.where(data.zeros[rows], step, -1))
    last_read = np.maximum.accumulate(np.where(data.present[rows], step, -1))
    return ((last_zero > last_read) & (last_read >= 0) & (step - last_read < fresh_steps))[-len(found) :]

"""From the clock on the wall to evenly running time and back, across both clock changes."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from roadstate.data.readers.context import Context
from roadstate.errors import RoadstateError

HOUR, DAY = 3600, 86_400
_LIKELY_ZONES = (
    "America/New_York",
    "Europe/London",
    "Europe/Berlin",
    "Europe/Helsinki",
    "Australia/Sydney",
    "Pacific/Auckland",
)
"""Between them, these change the clock on the dates and at the hours that most of the world does."""


@dataclass(frozen=True)
class Clock:
    """Local time is running time plus `offsets[i]`, from `changes[i - 1]` on. All in seconds."""

    changes: np.ndarray
    offsets: np.ndarray
    is_utc: bool
    """Whether running time is UTC, so that the offsets are real ones."""

    def offset_at(self, running: np.ndarray) -> np.ndarray:
        """What the local clock is ahead by."""
        return self.offsets[np.searchsorted(self.changes, running, side="right")]


def _spelled(local: int) -> str:
    return str(np.datetime64(int(local), "s")).replace("T", " ")[:16]


def zone_clock(name: str, first: int, last: int) -> Clock:
    """The clock of a named zone, for the span between two times."""
    try:
        zone = ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise RoadstateError(f"Unknown time zone {name!r}. Give --time-zone a name such as America/Chicago.") from None

    def offsets(times: range) -> np.ndarray:
        shifts = (dt.datetime.fromtimestamp(time, zone).utcoffset() or dt.timedelta() for time in times)
        return np.array([shift.total_seconds() for shift in shifts], np.int64)

    weeks = range(max(first // DAY - 1, 0) * DAY, max(min(last, 2**33), 0) + 9 * DAY, 7 * DAY)
    weeks = weeks or range(2**33, 2**33 + 1)
    weekly = offsets(weeks)
    changing = np.flatnonzero(np.diff(weekly))
    quarters = (range(weeks[week], weeks[week + 1] + 1, 900) for week in changing)
    changes = [times[np.flatnonzero(np.diff(offsets(times)))[0] + 1] for times in quarters]
    return Clock(np.array(changes, np.int64), np.append(weekly[0], weekly[changing + 1]), True)


def _changes(clock: Clock) -> Iterator[tuple[int, int]]:
    """The local time at which each skipped or repeated span begins, and the jump: forward is positive."""
    for change, before, after in zip(clock.changes, clock.offsets, clock.offsets[1:], strict=False):
        yield int(change + min(before, after)), int(after - before)


def _second_pass(local: np.ndarray, sites: np.ndarray, start: int, length: int) -> tuple[np.ndarray, int]:
    """Of the rows in an hour that the clock shows twice, those of its second pass; and the number of all."""
    near = np.flatnonzero((local >= start - 3 * HOUR) & (local < start + length + 3 * HOUR))
    near = near[np.argsort(sites[near], kind="stable")]
    second, count = [near[:0]], 0
    for rows in np.split(near, np.flatnonzero(np.diff(sites[near])) + 1):
        if len(rows) and local[rows[0]] > local[rows[-1]]:  # newest first
            rows = rows[::-1]
        rows = rows[(local[rows] >= start) & (local[rows] < start + length)]
        count += len(rows)
        turns = np.flatnonzero(np.diff(local[rows]) <= 0)
        if len(turns) == 1:
            second.append(rows[turns[0] + 1 :])
        else:
            second.append(np.delete(rows, np.unique(local[rows], return_index=True)[1]))
    return np.concatenate(second), count


def _apparent_clock(local: np.ndarray, sites: np.ndarray, distinct: np.ndarray, step: int) -> Clock:
    """The changes that zoneless times show: an hour absent or doubled just when some zone changes its clock."""
    found: list[tuple[int, int]] = []
    likely = {
        change for name in _LIKELY_ZONES for change in _changes(zone_clock(name, int(distinct[0]), int(distinct[-1])))
    }
    for start, jump in sorted(likely):
        at = np.searchsorted(distinct, start)
        if step > HOUR or at == len(distinct) or (found and start - found[-1][0] < 90 * DAY):
            continue
        if jump > 0:
            seen = at > 0 and distinct[at] >= start + jump and distinct[at] - distinct[at - 1] <= jump + 2 * step
        else:
            second, count = _second_pass(local, sites, start, -jump)
            usual = max(len(_second_pass(local, sites, start + shift, -jump)[0]) for shift in (jump, -jump))
            seen = 3 * len(second) >= count > 0 and 2 * usual < len(second)
        if seen:
            found.append((start, jump))
    offsets = np.cumsum([0] + [jump for _, jump in found])
    changes = [start - min(offsets[n : n + 2]) for n, (start, _) in enumerate(found)]
    return Clock(np.array(changes, np.int64), offsets, False)


def stated_clock(running: np.ndarray, offsets: np.ndarray, context: Context) -> Clock:
    """The clock of times that carry their own UTC offsets. Both arrays hold distinct times."""
    order = np.lexsort((offsets, running))
    running, offsets = running[order], offsets[order]
    turns = np.flatnonzero(np.diff(offsets)) + 1
    if len(turns) > 2 + (running[-1] - running[0]) // (90 * DAY) or (np.diff(running[turns]) < DAY).any():
        values, counts = np.unique(offsets, return_counts=True)
        context.note(f"The times are in several zones, and are shown at UTC{values[counts.argmax()] / HOUR:+g}.")
        return Clock(turns[:0], values[[counts.argmax()]], True)
    if not offsets.any():
        context.note("The times are UTC, and so is the time of day; --time-zone gives the local clock.")
    return Clock(running[turns], offsets[np.append(0, turns)], True)


def local_clock(local: np.ndarray, sites: np.ndarray, distinct: np.ndarray, step: int, zone: str | None) -> Clock:
    """The clock of times without offsets: the named zone's, or else what the times themselves show."""
    if zone:
        return zone_clock(zone, int(distinct[0]), int(distinct[-1]))
    return _apparent_clock(local, sites, distinct, step)


def to_running(local: np.ndarray, sites: np.ndarray, clock: Clock, context: Context) -> tuple[np.ndarray, np.ndarray]:
    """[n] running time for rows in the order of the file, and [n] whether the clock ever showed the row's time."""
    running, exists = local - clock.offsets[0], np.ones(len(local), bool)
    first, last = local.min(), local.max()
    for start, jump in _changes(clock):
        running[local >= start + abs(jump)] -= jump
        if jump > 0:
            exists[(local >= start) & (local < start + jump)] = False
        else:
            running[_second_pass(local, sites, start, -jump)[0]] -= jump
        if first < start + abs(jump) and start <= last:
            how = "skips" if jump > 0 else "repeats"
            context.note(f"The clock {how} the hour from {_spelled(start)}: a clock change, so the steps run on.")
    return running, exists

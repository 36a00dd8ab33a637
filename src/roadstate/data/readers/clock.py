"""From the clock on the wall to evenly running time and back, across both clock changes."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import polars as pl

from roadstate.data.readers.context import Context
from roadstate.data.readers.formats import Format
from roadstate.errors import Question, RoadstateError, some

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

    def running(self, seconds: int, offset: float) -> int:
        """The running time of one time as written. Its UTC `offset` is NaN if it has none."""
        if self.is_utc and not np.isnan(offset):
            return seconds - int(offset)
        return seconds - int(self.offset_at(seconds - self.offset_at(np.array(seconds))))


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


def _apparent_clock(local: np.ndarray, sites: np.ndarray, distinct: np.ndarray) -> Clock:
    """The changes that zoneless times show: just the hour absent or doubled that some zone skips or repeats."""
    found: list[tuple[int, int]] = []
    zones = (zone_clock(name, int(distinct[0]), int(distinct[-1])) for name in _LIKELY_ZONES)
    gaps = np.diff(distinct)
    for start, jump in sorted({change for zone in zones for change in _changes(zone)}):
        at = np.searchsorted(distinct, start)
        if at == len(distinct) or not len(gaps) or (found and start - found[-1][0] < 90 * DAY):
            continue
        step = np.percentile(gaps, 75, method="lower")
        if jump > 0:
            just_that_hour = at > 0 and distinct[at] >= start + jump and gaps[at - 1] < jump + 2 * step
            seen = just_that_hour and np.count_nonzero(gaps >= gaps[at - 1]) <= 1 + len(gaps) // 50
        else:
            second, count = _second_pass(local, sites, start, -jump)
            usual = max(len(_second_pass(local, sites, start + shift, -jump)[0]) for shift in (jump, -jump))
            seen = 3 * len(second) >= count > 0 and 2 * usual < len(second)
        if seen and step <= HOUR:
            found.append((start, jump))
    offsets = np.cumsum([0] + [jump for _, jump in found])
    changes = [start - min(offsets[n : n + 2]) for n, (start, _) in enumerate(found)]
    return Clock(np.array(changes, np.int64), offsets, False)


def _stated_clock(running: np.ndarray, offsets: np.ndarray, context: Context) -> Clock:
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


def clock_for(
    spellings: pl.Series,
    times: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    series: np.ndarray,
    form: Format,
    context: Context,
) -> Clock:
    """The named zone's clock, or else what the times show. The first three are by distinct time, the next by row."""
    stated, zone = ~np.isnan(offsets), context.given("time_zone")
    origin = "flag" if context.options.time_zone else "model" if zone else "file" if stated.all() else "assumed"
    context.origins["time_zone"] = origin
    if zone:
        return zone_clock(zone, int(times.min()), int(times.max()))
    if stated.all():
        return _stated_clock(times, offsets.astype(np.int64), context)
    if stated.any():
        zoned, bare = (some(spellings.filter(where)[:1]) for where in (stated, ~stated))
        doubt = f"{context.about.name} has times with a zone, such as {zoned}, and without, such as {bare}."
        raise Question(doubt, "--time-zone REGION/CITY")
    if form.clock_changes and not form.utc:
        return _apparent_clock(rows, series, np.unique(times))
    return Clock(np.zeros(0, np.int64), np.zeros(1, np.int64), False)


def to_running(local: np.ndarray, sites: np.ndarray, clock: Clock, context: Context) -> tuple[np.ndarray, np.ndarray]:
    """[n] running time for rows in the order of the file, and [n] whether the clock skipped the row's time."""
    running, skipped = local - clock.offsets[0], np.zeros(len(local), bool)
    first, last = local.min(), local.max()
    for start, jump in _changes(clock):
        running[local >= start + abs(jump)] -= jump
        if jump > 0:
            skipped[(local >= start) & (local < start + jump)] = True
        else:
            running[_second_pass(local, sites, start, -jump)[0]] -= jump
        if first < start + abs(jump) and start <= last:
            how = "skips" if jump > 0 else "repeats"
            hour = dt.datetime.fromtimestamp(start, dt.UTC)
            context.note(f"The clock {how} the hour from {hour:%Y-%m-%d %H:%M}: a clock change, so the steps run on.")
    return running, skipped

"""From rows at any times to an unbroken run of steps. A row goes to the next step at or after it."""

from dataclasses import dataclass, field

import numpy as np

from roadstate.data import limits
from roadstate.data.bulk import present_time
from roadstate.data.readers.cells import Coded
from roadstate.data.readers.clock import DAY, Clock, clock_for, to_running
from roadstate.data.readers.context import TOO_NEW, TOO_OLD, Context
from roadstate.data.readers.dates import flag_time, parse_times
from roadstate.data.readers.formats import Format
from roadstate.errors import RoadstateError, some

ROUND_STEPS_S = np.array([60, 300, 900, 1800, 3600])
DEFAULT_STEP_S = 300


@dataclass
class Placing:
    """The rows that still have a place, their times in evenly running seconds, and why the others have none."""

    rows: np.ndarray
    running: np.ndarray
    lost: dict[str, np.ndarray] = field(default_factory=dict)

    def drop(self, cause: str, where: np.ndarray) -> None:
        """Take out those of `rows` for which `where` holds."""
        if where.any():
            self.lost[cause] = self.rows[where]
            self.rows, self.running = self.rows[~where], self.running[~where]


def _strays(seconds: np.ndarray, counts: np.ndarray, gap: int) -> np.ndarray:
    """Which distinct times are few, and further from the rest than `gap`."""
    order = np.argsort(seconds)
    group = np.empty(len(seconds), np.int64)
    group[order] = np.append(0, np.cumsum(np.diff(seconds[order]) > gap))
    sizes, rows = np.bincount(group), np.bincount(group, counts)
    solid = (sizes > max(2, len(seconds) // 100)) | (rows == rows.max())
    first, last = seconds[solid[group]].min(), seconds[solid[group]].max()
    reach = min(max(gap, last - first), 366 * DAY)
    return (seconds < first - reach) | (seconds > last + reach)


def _usual_step(seconds: np.ndarray, series: np.ndarray) -> int:
    """The commonest interval within a series if its readings keep to one, else a round one near the median."""
    if len(seconds) > 1_000_000:
        few = series <= series.min() + int(series.max() * (500_000 / len(seconds)))
        seconds, series = seconds[few], series[few]
    order = np.lexsort((seconds, series))
    gaps = np.diff(seconds[order])[np.diff(series[order]) == 0]
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return DEFAULT_STEP_S
    values, counts = np.unique(np.where(gaps > 45, (gaps + 30) // 60 * 60, gaps), return_counts=True)
    common = int(values[counts.argmax()])
    if DAY % common == 0 and common >= 10 and 4 * counts.max() >= len(gaps):
        finer = int(values[(common % values == 0) & (2 * counts >= counts.max())][0])
        return finer if counts[values % finer == 0].sum() >= 0.9 * len(gaps) else common
    return int(ROUND_STEPS_S[np.abs(np.log(ROUND_STEPS_S / np.median(gaps))).argmin()])


def _name_rows(placing: Placing, cause: str, times: Coded, sites: Coded, context: Context) -> None:
    if (rows := placing.lost.get(cause)) is not None:
        keys = (sites, times) if len(sites.names) > 1 else (times,)
        examples = (" ".join(key.name_at(row) for key in keys) for row in rows[:3])
        context.note(f"Left out {len(rows):,} row{'s' * (len(rows) > 1)} ({cause}), such as {some(examples)}.")


def timed_rows(times: Coded, sites: Coded, series: np.ndarray, form: Format, context: Context) -> tuple[Placing, Clock]:
    """The rows that have a site and a time that can be. [n] `series` numbers each site's lanes and files."""
    seconds, offsets = parse_times(times.names, form.day_order, context)
    counts, unread = times.counts(), np.isnan(seconds)
    timelike = unread & times.names.str.contains(r"^\W*\d|\d:\d").to_numpy()
    if unread.all() or counts[timelike].sum() > max(2, counts.sum() // 20):
        examples = some(times.names.filter(timelike if timelike.any() else unread)[:1]) or "empty cells"
        raise RoadstateError(
            f"{context.about.name} has times that cannot be read, such as {examples}. "
            "Write them like 2024-01-31 14:05, or name the right column with --time-column."
        )
    stray = np.zeros(len(seconds), bool)
    stray[~unread] = _strays(seconds[~unread], counts[~unread], 30 * DAY)
    bare_times = context.given("bare_times")
    if bare_times == "utc" or (form.utc and not bare_times and context.given("time_zone")):
        offsets = np.nan_to_num(offsets)
    running = np.nan_to_num(seconds - np.nan_to_num(offsets)).astype(np.int64)
    placing = Placing(np.arange(len(series), dtype=np.int32), times.spread(running, 0))
    faults = {
        "no time": times.codes < 0,
        "unreadable time": times.spread(unread, False),
        "stray time": times.spread(stray, False),
        "no site": sites.codes < 0,
    }
    for cause, where in faults.items():
        placing.drop(cause, where[placing.rows] if placing.lost else where)
    if not len(placing.rows):
        raise RoadstateError(f"{context.about.name} has no row with both a time and a site. Check its columns.")
    kept = ~unread & ~stray
    for cause in ("unreadable time", "stray time"):
        _name_rows(placing, cause, times, sites, context)

    series = series[placing.rows] if placing.lost else series
    clock = clock_for(times.names.filter(kept), running[kept], offsets[kept], placing.running, series, form, context)
    if (len(clock.changes) or clock.offsets.any()) and (bare := np.isnan(offsets)[times.codes[placing.rows]]).any():
        skipped = np.zeros(len(bare), bool)
        placing.running[bare], skipped[bare] = to_running(placing.running[bare], series[bare], clock, context)
        if skipped.all():
            raise RoadstateError(f"{context.about.name} has only times that its clock skips. Check --time-zone.")
        placing.drop("time in the hour that the clock skips", skipped)
    return placing, clock


def settle_step(placing: Placing, series: np.ndarray, form: Format, step_s: int | None, context: Context) -> int:
    """The grid's step. Times that mark the start of an interval move to its end, when the reading is known."""
    flagged = context.options.step_min
    step = round(60 * flagged) if flagged else context.fallback.step_s or step_s
    step = step or _usual_step(placing.running, series[placing.rows])
    if (context.given("stamps") or ("start" if form.interval_s else "end")) == "start":
        interval = form.interval_s or _usual_step(placing.running, series[placing.rows])
        placing.running += interval
        context.note(f"The times mark the start of {interval / 60:g} min, and were moved to their end.")
    context.settled["step_s"] = step
    return step


def _last_times(placing: Placing, sites: Coded, filled: np.ndarray | None) -> np.ndarray:
    """[S] each site's last time. In a wide table the k-th site's is that of the last row with k readings."""
    codes = (sites.codes if filled is None else np.maximum(filled - 1, 0))[placing.rows]
    lasts = np.full(codes.max() + 1, placing.running.min())
    np.maximum.at(lasts, codes, placing.running)
    return lasts if filled is None else np.maximum.accumulate(lasts[::-1])


def drop_far_ahead(placing: Placing, filled: np.ndarray | None, times: Coded, sites: Coded, context: Context) -> None:
    """A time or two that come over a day after all others, at no more than half of the sites, are a wrong clock."""
    lasts = _last_times(placing, sites, filled)
    middle = np.sort(lasts)[(len(lasts) - 1) // 2]
    if lasts.max() > middle + DAY:
        later = np.unique(placing.running[placing.running >= middle])[-3:]
        if (jumps := np.flatnonzero(np.diff(later) > DAY)).size:
            placing.drop("clock far ahead", placing.running > later[jumps[0]])
            _name_rows(placing, "clock far ahead", times, sites, context)


def steps_of(
    placing: Placing, clock: Clock, times: Coded, sites: Coded, filled: np.ndarray | None, width: int, context: Context
) -> np.ndarray:
    """[T] the running time of each step. Rows outside the span that the caller wants lose their place.

    `width` is the number of values at each step.
    """
    step, first = context.settled["step_s"], placing.running.min()
    start = first + -(first + clock.offset_at(first)) % step
    if as_of := context.options.as_of:
        context.origins["present"] = "flag"
        now = clock.running(*flag_time(as_of, "--as-of", context))
        placing.drop(TOO_NEW, placing.running > now)
        if not len(placing.rows):
            raise RoadstateError(f"{context.about.name} has no reading up to {as_of}. Give a later --as-of.")
        end = max(placing.running.max(), now - (now - start) % step)
    elif context.last_s is not None:
        end = present_time(_last_times(placing, sites, filled), placing.running, step)
    else:
        end = placing.running.max()
    end += (start - end) % step
    if context.last_s is not None and not as_of:
        placing.drop(TOO_NEW, placing.running > end)
        _name_rows(placing, TOO_NEW, times, sites, context)
    if context.last_s is not None:
        start = max(start, end - context.last_s // step * step)
        placing.drop(TOO_OLD, placing.running <= start - step)
    subject = "{}, from {} to {},".format(context.about.name, *np.array([start, end], "M8[s]").astype("M8[D]"))
    limits.STEPS.check(count := int(end - start) // step + 1, subject)
    limits.GRID.check(count * width, subject)
    return start + step * np.arange(count, dtype=np.int64)

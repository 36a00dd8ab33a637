"""From rows at any times to an unbroken grid. A row goes to the next grid point at or after it."""

from dataclasses import dataclass

import numpy as np

from roadstate.data import limits
from roadstate.data.readers.cells import Coded
from roadstate.data.readers.clock import DAY, Clock, local_clock, stated_clock, to_running, zone_clock
from roadstate.data.readers.context import Context, some
from roadstate.data.readers.dates import parse_times
from roadstate.data.readers.formats import Format
from roadstate.errors import RoadstateError

ROUND_STEPS_S = np.array([60, 300, 900, 1800, 3600])
DEFAULT_STEP_S = 300


@dataclass(frozen=True)
class Grid:
    """T grid points, and the place of each row that has one."""

    times: np.ndarray
    step_s: int
    utc_offsets_s: np.ndarray | None
    rows: np.ndarray
    """[n] the rows that are on the grid."""
    steps: np.ndarray
    """[n] int32, the grid point of each."""
    early_s: np.ndarray
    """[n] int32, how long before its grid point each was read."""

    def winners(self, sites: np.ndarray, count: int, usable: np.ndarray | None = None) -> np.ndarray:
        """[T, S] the row that each cell takes, or -1: the latest, and of equal times the last in the file."""
        cells = self.steps * np.int32(count) + sites[self.rows]
        ranks = (self.step_s - self.early_s).astype(np.int64)
        ranks <<= 32
        ranks += self.rows
        if usable is not None:
            ranks[~usable[self.rows]] = -1
        best = np.full(len(self.times) * count, -1, np.int64)
        np.maximum.at(best, cells, ranks)
        return best.astype(np.int32).reshape(-1, count)  # The low 32 bits are the row.


def _strays(seconds: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which distinct times are few, and further from the rest than a month and than the rest is long."""
    order = np.argsort(seconds)
    group = np.empty(len(seconds), np.int64)
    group[order] = np.append(0, np.cumsum(np.diff(seconds[order]) > 30 * DAY))
    sizes, rows = np.bincount(group), np.bincount(group, counts)
    solid = (sizes > max(2, len(seconds) // 100)) | (rows == rows.max())
    first, last = seconds[solid[group]].min(), seconds[solid[group]].max()
    reach = min(max(30 * DAY, last - first), 366 * DAY)
    return (seconds < first - reach) | (seconds > last + reach)


def _usual_step(seconds: np.ndarray, sites: np.ndarray) -> int:
    """The commonest interval between a site's readings if they keep to one, else a round one near the median."""
    if len(seconds) > 2_000_000:
        few = sites <= sites.min() + int(sites.max() * 1_000_000 / len(seconds))
        seconds, sites = seconds[few], sites[few]
    order = np.lexsort((seconds, sites))
    gaps = np.diff(seconds[order])[np.diff(sites[order]) == 0]
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return DEFAULT_STEP_S
    values, counts = np.unique(np.where(gaps > 45, (gaps + 30) // 60 * 60, gaps), return_counts=True)
    common = int(values[counts.argmax()])
    if DAY % common == 0 and common >= 10 and 4 * counts.max() >= len(gaps):
        finer = [int(v) for v, n in zip(values, counts, strict=True) if common % v == 0 and 2 * n >= counts.max()]
        return finer[0] if counts[values % finer[0] == 0].sum() >= 0.9 * len(gaps) else common
    return int(ROUND_STEPS_S[np.abs(np.log(ROUND_STEPS_S / np.median(gaps))).argmin()])


def _readable(times: Coded, order: str | None, context: Context) -> tuple[np.ndarray, np.ndarray]:
    """Seconds and offsets for each spelling, NaN for those to leave out."""
    seconds, offsets = parse_times(times.names, order, context)
    counts, unread = times.counts(), np.isnan(seconds)
    timelike = unread & times.names.str.contains(r"^\W*\d|\d:\d").to_numpy()
    if unread.all() or counts[timelike].sum() > max(2, counts.sum() // 20):
        examples = some(times.names.filter(timelike if timelike.any() else unread)[:1]) or "empty cells"
        raise RoadstateError(
            f"{context.about.name} has times that cannot be read, such as {examples}. "
            "Write them like 2024-01-31 14:05, or name the right column with --time-column."
        )
    stray = np.zeros(len(seconds), bool)
    stray[~unread] = _strays(seconds[~unread], counts[~unread])
    for cause, left in (("unreadable time", unread), ("stray time", stray)):
        if left.any():
            context.mask(cause, counts[left].sum())
            context.note(
                f"Left out {counts[left].sum():,} rows for their {cause}: {some(times.names.filter(left), 3)}."
            )
    context.mask("no time", len(times.codes) - counts.sum())
    seconds[stray] = np.nan
    return seconds, offsets


def build_grid(
    times: Coded, sites: np.ndarray, form: Format, context: Context, *, step_s: int | None, width: int
) -> Grid:
    """Place rows, given [n] site numbers (-1 for none). `width` is the number of values at each grid point."""
    seconds, offsets = _readable(times, form.day_order, context)
    kept = ~np.isnan(seconds)
    stated = kept & ~np.isnan(offsets)
    timed = times.spread(kept, False)
    context.mask("no site", (timed & (sites < 0)).sum())
    rows = np.flatnonzero(timed & (sites >= 0)).astype(np.int32)
    if not len(rows):
        raise RoadstateError(f"{context.about.name} has no row with both a time and a site. Check its columns.")
    codes, sites = times.codes[rows], sites[rows]
    seconds, offsets = (np.nan_to_num(values).astype(np.int64) for values in (seconds, offsets))
    running = (seconds - offsets)[codes]
    flagged = context.options.step_min
    step = round(60 * flagged) if flagged else context.fallback.step_s or step_s or _usual_step(running, sites)
    span = int(np.ptp(running)) // step + 1
    subject = "{}, from {} to {},".format(
        context.about.name, *np.array([running.min(), running.max()], "M8[s]").astype("M8[D]")
    )
    limits.STEPS.check(span, subject)
    limits.GRID.check(span * width, subject)

    zone = context.given("time_zone")
    if stated.any() and zone:
        clock = zone_clock(zone, int(running.min()), int(running.max()))
    elif (stated == kept).all():
        clock = stated_clock((seconds - offsets)[kept], offsets[kept], context)
    elif stated.any():
        raise RoadstateError(
            f"{context.about.name} has times with a zone, such as {some(times.names.filter(stated)[:1])}, and "
            f"without, such as {some(times.names.filter(kept & ~stated)[:1])}. Give the latter's --time-zone."
        )
    elif zone or form.clock_changes:
        clock = local_clock(running, sites, np.unique(seconds[kept]), step, zone)
    else:
        clock = Clock(np.zeros(0, np.int64), np.zeros(1, np.int64), False)
    if (len(clock.changes) or clock.offsets.any()) and (zoneless := ~stated[codes]).any():
        exists = np.ones(len(rows), bool)
        running[zoneless], exists[zoneless] = to_running(running[zoneless], sites[zoneless], clock, context)
        context.mask("time in the hour that the clock skips", (~exists).sum())
        if not exists.any():
            raise RoadstateError(f"{context.about.name} has only times that {zone} skips. Check --time-zone.")
        rows, running = rows[exists], running[exists]

    context.settled["step_s"] = step
    first = running.min()
    start = first + -(first + clock.offset_at(first)) % step
    running -= start
    early = (-running % step).astype(np.int32)
    steps = ((running + early) // step).astype(np.int32)
    if early.any():
        context.note(
            f"{np.count_nonzero(early):,} rows between grid points went to the next one, {step / 60:g} min apart."
        )
    points = start + step * np.arange(steps.max() + 1, dtype=np.int64)
    ahead = clock.offset_at(points)
    return Grid(
        (points + ahead).astype("M8[s]"), step, ahead.astype(np.int32) if clock.is_utc else None, rows, steps, early
    )

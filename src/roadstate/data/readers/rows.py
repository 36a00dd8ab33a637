"""The time, site and lane of every row, gathered over all the tables of a data set, and so its cell."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.readers import cells
from roadstate.data.readers.cells import Coded
from roadstate.data.readers.combining import Meeting
from roadstate.data.readers.context import Context
from roadstate.data.readers.dates import flag_time
from roadstate.data.readers.placing import drop_far_ahead, settle_step, steps_of, timed_rows
from roadstate.data.readers.sheet import ONLY_SITE, Sheet
from roadstate.data.readers.sites import SiteFacts
from roadstate.data.readers.time_columns import time_cells
from roadstate.errors import RoadstateError

MOST_DIRECTIONS = 16
"""A column with more values holds bearings."""
_WAY_OF_LANE = r"(?i)^(?:lane)?[\s\d_-]*([nsew]b|(?:north|south|east|west)(?:bound)?)"


@dataclass(frozen=True)
class Placed:
    """Where the n rows go. Each array is [n], with -1 for a row that has no place."""

    sites: Coded
    lanes: np.ndarray
    steps: np.ndarray
    early_s: np.ndarray
    """How long before its step each row was read."""
    lost: np.ndarray
    """0 for a row that has a place, and else its cause, counted from 1."""
    causes: tuple[str, ...]
    timing: dict[str, Any]
    """The fields of `TimeTable` that concern time."""
    resends: bool

    def meeting(self, rows: np.ndarray | slice = np.s_[:]) -> Meeting:
        """Some or all of the rows, on the grid of all steps and sites."""
        shape = (len(self.timing["times"]), len(self.sites.names))
        steps = self.steps[rows]
        numbers = np.where(steps < 0, -1, steps * np.int32(shape[1]) + self.sites.codes[rows])
        return Meeting(numbers, shape, self.early_s[rows], self.lanes[rows], self.resends)

    def mark(self, rows: np.ndarray) -> np.ndarray:
        """[T, S] the cells in which any of these rows falls."""
        marked = np.zeros((len(self.timing["times"]), len(self.sites.names)), bool)
        rows = rows[self.steps[rows] >= 0]
        marked[self.steps[rows], self.sites.codes[rows]] = True
        return marked

    def count(self, valid: np.ndarray, used: np.ndarray, context: Context, rows: np.ndarray | slice = np.s_[:]) -> None:
        """Account for the `valid` readings of some or all rows: each is `used`, has no place, or was replaced."""
        context.readings_used += int(np.count_nonzero(valid & used))
        if (unused := valid & ~used).any():
            counts = np.bincount(self.lost[rows][unused])
            for cause, count in zip(("replaced by a later reading", *self.causes), counts, strict=False):
                context.leave_out(cause, count)


@dataclass(frozen=True)
class Speeds:
    """Speeds on the grid. Each array is [T, S]."""

    placed: Placed
    ids: list[str]
    mph: np.ndarray
    zeros: np.ndarray
    """Where a sensor sent a 0 that is no standstill."""
    channels: dict[str, np.ndarray] = field(default_factory=dict)


def _cuts(context: Context) -> tuple[str, ...] | None:
    dates = {"--validation-from": context.options.validation_from, "--test-from": context.options.test_from}
    seconds = [flag_time(date, flag, context)[0] for flag, date in dates.items() if date]
    if seconds and seconds[0] >= seconds[-1]:
        raise RoadstateError("Give both --validation-from and a later --test-from, like 2024-01-31.")
    return tuple(str(np.datetime64(time, "s")) for time in seconds) or None


def _hours(times: pl.Series) -> pl.Series:
    """The hours of a long record, which two sites share even if they report at different moments. Else its times."""
    hours = times.str.replace(r"(:\d\d)+(\.\d+)?", "").unique()
    return hours if len(hours) >= 6 else times


@dataclass
class Rows:
    """Filled a batch at a time."""

    context: Context
    facts: SiteFacts = field(default_factory=SiteFacts)
    count: int = 0
    wanted: np.ndarray | None = None
    """[n] if set, a site with none of these rows is left out."""
    filled: np.ndarray | None = None
    """[n] for a wide table, how many sites have a reading in each row."""
    _sheets: list[Sheet] = field(default_factory=list)
    """The sheet of each batch."""
    _keys: dict[str, list[Coded]] = field(default_factory=lambda: defaultdict(list))

    def add(self, sheet: Sheet, batch: pl.DataFrame) -> None:
        """Take a batch's times, sites and lanes."""
        if "time" not in sheet.roles:
            raise sheet.lacks("time", "--time-column, or for rows at even steps give --start and --step-min")
        self.count += batch.height
        limits.ROWS.check(self.count, self.context.about.name)
        self._sheets.append(sheet)
        self._keys["time"].append(time_cells(sheet.table, sheet.roles, batch))
        columns = {"site": sheet.roles.get("site"), "part": sheet.part, "lane": sheet.roles.get("lane")}
        for role, column in columns.items():
            if column is None:
                self._keys[role].append(Coded.repeat(ONLY_SITE if role == "site" else None, batch.height))
            else:
                self._keys[role].append(Coded.of(batch.to_series(column)))
        limits.SITES.check(len(self._keys["site"][-1].names), sheet.table.name)
        self.facts.add(sheet, batch)

    def _name_sites_by_file(self) -> None:
        """Tables with no site column are one site's, unless they share their times. Then a folder or file is one."""
        unnamed = {n: sheet for n, sheet in enumerate(self._sheets) if "site" not in sheet.roles}
        if len({id(sheet) for sheet in unnamed.values()}) < 2:
            return
        times = pl.concat(pl.select(time=_hours(self._keys["time"][n].names), batch=pl.lit(n)) for n in unnamed)
        for level in range(5):
            names = {n: (ONLY_SITE, *sheet.table.places())[level] for n, sheet in unnamed.items()}
            # Tables of other quantities complete a site's rows, and are no other site's.
            groups = {n: hash((names[n], "surface" in sheet.roles)) for n, sheet in unnamed.items()}
            if 3 * times.n_unique(["time", pl.col("batch").replace_strict(groups)]) > 2 * times.height:
                break
        if level:
            self.context.note("The tables name no site and share their times, so each folder or file names one.")
            for n, name in names.items():
                self._keys["site"][n] = Coded.repeat(name, len(self._keys["site"][n].codes))

    def _sites(self, lanes: Coded) -> Coded:
        """The sites in natural order. Two directions of one id are two sites."""
        sites, parts = Coded.join(self._keys.pop("site")), Coded.join(self._keys.pop("part")).unified()
        spellings = cells.names(sites.names).str.replace(r"^'([=+\-@])", "$1")  # as our own output guards them
        if spellings.str.contains(r"^\d+\.0$").all():  # whole numbers that went through a float
            spellings = spellings.str.strip_suffix(".0")
        sites = sites.respelled(spellings)
        if len(parts.names):
            sheet = next(sheet for sheet in self._sheets if sheet.part is not None)
            both = sites.beside(parts)
            directed = np.count_nonzero(~both.names.is_in(sites.names.implode()).to_numpy())
            two_ways = len(parts.names) <= MOST_DIRECTIONS and directed > len(np.unique(sites.codes[parts.codes >= 0]))
            if "site_part" in sheet.roles or two_ways:
                names = [sheet.table.header[n] for n in (sheet.roles.get("site"), sheet.part) if n is not None]
                self.context.settled.setdefault("columns", {}).setdefault("site", "+".join(names))
                self.context.columns[names[-1]] = "site"
                sites = both
        elif len((ways := lanes.respelled(lanes.names.str.extract(_WAY_OF_LANE))).names) > 1:
            sites = sites.beside(ways)
        limits.SITES.check(len(sites.names), self.context.about.name)
        return sites.sorted()

    def place(self, *, step_s: int | None = None, values_per_site: int = 1, by_file: bool = True) -> Placed:
        """Give each row its step. `step_s` counts where neither a flag nor the model sets one."""
        context = self.context
        if not self.count:
            raise RoadstateError(f"{context.about.name} has a header but no rows. Give a file with readings.")
        if by_file:
            self._name_sites_by_file()
        form = self._sheets[0].format
        # Each lane of each site, in each kind of table, has its own run of times.
        kinds = np.unique([str(sheet.table.header) for sheet in self._sheets], return_inverse=True)[1]
        series = np.repeat(kinds.astype(np.int64), [len(times.codes) for times in self._keys["time"]])
        times, named_lanes = Coded.join(self._keys.pop("time")), Coded.join(self._keys.pop("lane")).sorted()
        sites, lanes = self._sites(named_lanes), named_lanes.codes + 1
        series += (sites.codes * np.int64(lanes.max() + 1) + lanes) * (kinds.max() + 1)

        placing, clock = timed_rows(times, sites, series, form, context)
        drop_far_ahead(placing, self.filled, times, sites, context)
        totals = named_lanes.names.str.contains("(?i)^(all|total|sum|any)").to_numpy()
        if totals.any() and not totals.all():
            placing.drop("total beside its lanes", named_lanes.spread(totals, False)[placing.rows])
        if self.wanted is not None and self.wanted[placing.rows].any():
            placing.drop("no speed at its site", sites.among(np.flatnonzero(self.wanted)).codes[placing.rows] < 0)
        if placing.lost:
            sites = sites.among(placing.rows)  # A footer's `Total` has no time, and is no site.
        step = settle_step(placing, series, form, step_s, context)
        points = steps_of(placing, clock, times, sites, self.filled, len(sites.names) * values_per_site, context)
        steps, early = np.full(self.count, -1, np.int32), np.zeros(self.count, np.int32)
        rows = placing.rows if placing.lost else np.s_[:]
        before, early[rows] = np.divmod(points[0] - placing.running, step)
        steps[rows] = -before
        if between := np.count_nonzero(early):
            context.note(f"{between:,} rows between grid points went to the next one, {step / 60:g} min apart.")
        is_read = True if self.filled is None else self.filled[placing.rows] > 0
        last = placing.running.max(initial=points[0] - step, where=is_read)
        context.last_reading = str(np.datetime64(int(last + clock.offset_at(last)), "s"))
        ahead = clock.offset_at(points)
        timing = {
            "times": (points + ahead).astype("M8[s]"),
            "step_s": step,
            "utc_offsets_s": ahead.astype(np.int32) if clock.is_utc else None,
            "cuts": _cuts(context),
        }
        lost = np.zeros(self.count, np.int8)
        for number, dropped in enumerate(placing.lost.values(), 1):
            lost[dropped] = number
        resends = context.given("repeats") != "combine"
        return Placed(sites, lanes, steps, early, lost, tuple(placing.lost), timing, resends)

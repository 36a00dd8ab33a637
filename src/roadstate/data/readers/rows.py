"""The time and the site of every row, gathered over all the tables of a data set."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.readers import cells
from roadstate.data.readers.cells import Coded, text
from roadstate.data.readers.columns import Sheet
from roadstate.data.readers.context import Context
from roadstate.data.readers.dates import parse_times
from roadstate.data.readers.grid import Grid
from roadstate.data.readers.sites import SiteFacts
from roadstate.data.readers.time_columns import time_cells
from roadstate.errors import RoadstateError

ONLY_SITE = "site-1"
"""The id of the one site of a table that names none."""


@dataclass
class Rows:
    """Filled a batch at a time."""

    context: Context
    facts: SiteFacts = field(default_factory=SiteFacts)
    count: int = 0
    _times: list[Coded] = field(default_factory=list)
    _sites: list[Coded] = field(default_factory=list)
    _unnamed: dict[int, str] = field(default_factory=dict)
    """The file of each batch that names no site."""

    def add(self, sheet: Sheet, batch: pl.DataFrame) -> None:
        """Take a batch's times and sites."""
        roles = sheet.roles
        if "time" not in roles:
            raise sheet.lacks("time", "--time-column")
        self.count += batch.height
        limits.ROWS.check(self.count, self.context.about.name)
        self._times.append(time_cells(sheet.table, roles, batch))
        if "site_part" in roles:
            ids = text(batch.to_series(roles["site"])) + " " + text(batch.to_series(roles["site_part"]))
        elif "site" in roles:
            ids = batch.to_series(roles["site"])
        else:
            ids = pl.repeat(ONLY_SITE, batch.height, eager=True)
            self._unnamed[len(self._sites)] = sheet.table.name.split(".")[0]
        self._sites.append(Coded.of(ids))
        limits.SITES.check(len(self._sites[-1].names), sheet.table.name)
        self.facts.add(sheet, batch, ids)

    def name_sites_by_file(self) -> None:
        """Files without a site column are one site's days, unless they share their times: then a site each."""
        if len(set(self._unnamed.values())) < 2:
            return
        times = pl.concat([self._times[batch].names for batch in self._unnamed])
        if 3 * times.n_unique() <= 2 * len(times):
            self.context.note("The files name no site and share their times, so each is a site of its name.")
            for batch, name in self._unnamed.items():
                self._sites[batch] = Coded(pl.Series([name]), self._sites[batch].codes)

    def finish(self) -> tuple[Coded, list[str], np.ndarray]:
        """[n] times, the sites' ids in natural order, and [n] each row's site or -1."""
        if not self.count:
            raise RoadstateError(f"{self.context.about.name} has a header but no rows. Give a file with readings.")
        times, sites = Coded.join(self._times), Coded.join(self._sites)
        self._times, self._sites = [], []
        limits.SITES.check(len(sites.names), self.context.about.name)
        spellings = cells.names(sites.names).str.replace(r"^'([=+\-@])", "$1")  # as our own output guards them
        if spellings.str.contains(r"^\d+\.0$").all():  # whole numbers that went through a float
            spellings = spellings.str.strip_suffix(".0")
        sites = sites.respelled(spellings)
        names = sites.names.to_list()
        order = sorted(range(len(names)), key=lambda n: (re.sub(r"\d+", lambda d: d[0].zfill(20), names[n]), names[n]))
        return times, [names[n] for n in order], sites.spread(np.argsort(order).astype(np.int32), -1)


def placed_sites(
    grid: Grid, ids: list[str], sites: np.ndarray, wanted: np.ndarray | None = None
) -> tuple[list[str], np.ndarray]:
    """The ids and [n] site numbers without the sites that have no row on the grid, such as a footer's `Total`."""
    used = np.zeros(len(ids), bool)
    used[sites[grid.rows if wanted is None else grid.rows[wanted[grid.rows]]]] = True
    if used.all():
        return ids, sites
    return [site for site, kept in zip(ids, used, strict=True) if kept], np.maximum(used.cumsum(dtype=np.int32) - 1, 0)[
        sites
    ]


def time_fields(grid: Grid, context: Context) -> dict[str, Any]:
    """The fields of `TimeTable` that the grid and the flags for the spans give."""
    dates = (context.options.validation_from, context.options.test_from)
    cuts = None
    if any(dates):
        quiet = Context(context.about, context.options, context.fallback)
        seconds = parse_times(pl.Series([date or "" for date in dates]), None, quiet)[0]
        if not seconds[0] < seconds[1]:
            raise RoadstateError(
                f"The spans cannot begin on {dates[0]!r} and {dates[1]!r}. "
                "Give both --validation-from and a later --test-from, like 2024-01-31."
            )
        cuts = tuple(str(time) for time in seconds.astype(np.int64).astype("M8[s]"))
    return {"times": grid.times, "step_s": grid.step_s, "utc_offsets_s": grid.utc_offsets_s, "cuts": cuts}

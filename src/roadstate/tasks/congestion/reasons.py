"""Why a road may get congested, or is. N samples, all of one day; S sites.

Every clause is something that the models are given: the last hour, the usual day, the neighbours. A reason says
what stands out, not how the model weighed it.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from roadstate.data.readers.headers import UNIT_NAMES
from roadstate.data.types import TimeTable
from roadstate.features.speednet.groups import group_sites
from roadstate.features.speednet.record import DAY_S, Record
from roadstate.features.speednet.survey import sample_days, survey
from roadstate.features.speednet.usual_day import MEAN, WEIGHT, usual_at
from roadstate.tasks.timeline import site_numbers

if TYPE_CHECKING:
    from roadstate.tasks.congestion.task import CongestionTask

TREND_S = 900
RECENT_S = 3600
MARKED = 0.06
"""A difference of this share of the speed is worth telling."""
LEAST_CHANGE_MPH = 3
NEAR = 0.03
ENOUGH_DAYS = 0.5
NEIGHBOURS = 4
MOST_SURVEYED = 1024
"""With more sites that the model was not fitted on, finding their neighbours again would take too long."""
NOTHING = "no single reading stands out"

Clauses = list[str]
"""One for each sample, empty where it has nothing to say."""


@dataclass(frozen=True, kw_only=True)
class _Day:
    task: "CongestionTask"
    data: TimeTable
    record: Record
    cells: np.ndarray
    """[N]"""
    mph: np.ndarray
    """[N]: the last fresh reading."""
    codes: np.ndarray
    """[N]: its class."""

    def spelled(self, mph: float, with_unit: bool = True) -> str:
        quantity = self.task.quantity(self.data)
        return f"{mph * quantity.scale:.0f}" + f" {UNIT_NAMES[quantity.unit]}" * with_unit

    def classes_at(self, cells: np.ndarray) -> np.ndarray:
        """-1 for a negative cell."""
        codes = np.full(cells.shape, -1, np.int8)
        codes[cells >= 0] = self.task.current(self.data, cells[cells >= 0])
        return codes


def _trend(day: _Day) -> Clauses:
    """Or else how near a clear site is to the bound."""
    back = max(round(TREND_S / day.data.step_s), 1)
    earlier = day.data.grid.later(day.cells, -back)
    before = np.where(earlier >= 0, day.data.speed_mph.take(earlier, mode="clip"), np.nan)
    bound = day.task.bounds(day.data, day.cells)[:, 1]
    clauses = [""] * len(day.cells)
    for row in np.flatnonzero((day.codes == 0) & (day.mph < bound * (1 + NEAR))):
        clauses[row] = f"at {day.spelled(day.mph[row])}, just above congestion"
    for row in np.flatnonzero(np.abs(day.mph - before) > np.maximum(MARKED * before, LEAST_CHANGE_MPH)):
        change = f"from {day.spelled(before[row], with_unit=False)} to {day.spelled(day.mph[row])}"
        clauses[row] = (
            f"{'down' if day.mph[row] < before[row] else 'up'} {change} in {back * day.data.step_s / 60:g} min"
        )
    return clauses


def _usual_speeds(day: _Day, ahead: np.ndarray) -> np.ndarray:
    """[N, len(ahead)] in mph: by the file's earlier days, else by the model's, else NaN."""
    task, data = day.task, day.data
    step, site = data.grid.locate(day.cells)
    rows, row = np.unique(step[:, None] + ahead, return_inverse=True)
    sites, column = np.unique(site, return_inverse=True)
    usual = usual_at(day.record.of(sites), rows, int(step[0]))
    mph = np.where(usual[WEIGHT] > ENOUGH_DAYS, usual[MEAN], np.nan)
    numbers = site_numbers(task, data)[sites]
    if (lacking := np.isnan(mph) & (numbers > 0)).any():
        times = day.record.clock(rows, int(step[0])).astype("datetime64[s]")
        fitted = task.usual.at(task.usual.rows(times), numbers)[..., 0] * task.free_flow_mph[numbers - 1]
        mph = np.where(lacking, fitted, mph)
    return mph[row.reshape(len(step), -1), column[:, None]]


def _usual(day: _Day) -> Clauses:
    """A queue that usually comes, or how a present one compares."""
    data = day.data
    ahead = np.array([0, *(steps for steps in day.task.horizon_steps if steps * data.step_s <= DAY_S)])
    usual = _usual_speeds(day, ahead)
    codes = day.task.classes_of(usual, day.task.free_flow(data, day.cells)[:, None])
    is_worse = (codes > day.codes[:, None]) & (day.codes[:, None] >= 0) & (usual < (1 - MARKED) * day.mph[:, None])
    clauses = [""] * len(day.cells)
    for row in np.flatnonzero((day.codes > 0) & (codes[:, 0] >= 0)):
        clauses[row] = f"usually {day.spelled(usual[row, 0])} at this time"
    for row in np.flatnonzero(is_worse.any(axis=1)):
        column = np.where(is_worse[row], usual[row], np.inf).argmin()
        time = data.times[data.grid.step_of(day.cells[row])] + np.timedelta64(ahead[column] * data.step_s, "s")
        clauses[row] = f"usually {day.spelled(usual[row, column])} {'by' if column else 'at'} {str(time)[11:16]}"
    return clauses


def _neighbours(day: _Day) -> np.ndarray:
    """[S, NEIGHBOURS] in the table, or -1: those of the fit, and for a new site those that its own past shows."""
    task, data = day.task, day.data
    numbers = site_numbers(task, data)
    column_of = np.full(len(task.sites) + 1, -1)
    column_of[numbers] = np.arange(len(numbers))
    found = np.full((len(numbers), NEIGHBOURS), -1)
    if numbers.any():
        found[numbers > 0] = column_of[task.neighbours[numbers[numbers > 0] - 1, :NEIGHBOURS] + 1]
    new = np.flatnonzero(numbers == 0)
    midnight = day.record.midnight(int(data.grid.step_of(day.cells[0])))
    for group in group_sites(data.sites, new) if len(new) <= MOST_SURVEYED else ():
        surveyed = survey(sample_days(day.record.of(group), midnight))
        closest = np.where(surveyed.ties[-1] > 0, group[surveyed.neighbours], -1)[:, :NEIGHBOURS]
        found[group, : closest.shape[1]] = closest
    return np.where(found == np.arange(len(numbers))[:, None], -1, found)


def _around(day: _Day) -> Clauses:
    step, site = day.data.grid.locate(day.cells)
    neighbours = _neighbours(day)[site]
    codes = day.classes_at(np.where(neighbours >= 0, day.data.grid.cells(step[:, None], neighbours), -1))
    counts = zip((codes > 0).sum(axis=1), (codes >= 0).sum(axis=1), strict=True)
    return [f"congested at {slow} of {read} related sites" if slow else "" for slow, read in counts]


def _lately(day: _Day) -> Clauses:
    window = day.data.grid.window(day.cells, max(RECENT_S // day.data.step_s, 1) + 1)
    was_slow = day.classes_at(window)[:, ::-1] > 0
    minutes = was_slow.argmax(axis=1) * day.data.step_s / 60
    return [
        f"congested {ago:g} min ago" if ago and not code else "" for ago, code in zip(minutes, day.codes, strict=True)
    ]


def reasons(task: "CongestionTask", data: TimeTable, index: np.ndarray) -> list[str]:
    """As in `down from 64 to 52 mph in 15 min, usually 38 mph by 17:15, congested at 3 of 4 related sites`."""
    wanted, place = np.unique(index, return_inverse=True)
    step = data.grid.step_of(wanted)
    record = Record.from_table(data)
    found: list[str] = []
    for steps in record.by_day(np.unique(step)):
        cells = wanted[slice(*np.searchsorted(step, [steps[0], steps[-1] + 1]))]
        mph = task.last_value(data, cells)
        day = _Day(task=task, data=data, record=record, cells=cells, mph=mph, codes=task.measured(data, cells)[0])
        by_sample = zip(_trend(day), _usual(day), _around(day), _lately(day), strict=True)
        found += [", ".join(filter(None, clauses)) or NOTHING for clauses in by_sample]
    return [found[row] for row in place]

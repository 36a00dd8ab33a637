"""The congestion task: a site's level of service some minutes after its last reading."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.blocks import Inputs, InputSettings
from roadstate.features.speeds.usual_day import UsualDay, find_neighbours
from roadstate.features.speeds.windows import SpeedWindows
from roadstate.records import Array
from roadstate.tasks.base import Labels, Split, Task, TaskSettings
from roadstate.tasks.congestion import level_of_service as los
from roadstate.tasks.timeline import fixed_cuts, horizon_steps, site_numbers, split_spans, whole_steps

HORIZONS_MIN = (15, 30, 60)
WINDOW = 12


def _cuts(data: TimeTable) -> tuple[int, int]:
    steps = len(data.times)
    return fixed_cuts(data) or (int(los.TRAINING_SHARE * steps), int(los.SEEN_SHARE * steps))


def _horizons(data: TimeTable, settings: TaskSettings) -> tuple[int, ...]:
    horizons = tuple(sorted(set(settings.horizons_min or whole_steps(HORIZONS_MIN, data.step_s))))
    if horizons[0] <= 0:
        raise RoadstateError("A congestion horizon must be above 0 min. For the state now, use `roadstate label`.")
    return horizons


@dataclass(frozen=True, kw_only=True)
class CongestionTask(Task):
    """Free-flow speeds, usual speeds and neighbours."""

    name: ClassVar[str] = "congestion"
    freeway: bool
    free_flow_mph: Array
    """[S]"""
    usual: UsualDay
    neighbours: Array
    """[S, NEIGHBOURS], as positions in `sites`."""

    @classmethod
    def label(cls, data: TimeTable) -> Labels:
        free = los.free_flow(data, _cuts(data)[0])
        return Labels(classes=los.CLASSES, codes=los.level_of_service(data.speed_mph, free.mph), notes=free.notes)

    @classmethod
    def split(cls, data: TimeTable, labels: Labels, settings: TaskSettings) -> Split:
        return split_spans(labels, horizon_steps(_horizons(data, settings), data.step_s), _cuts(data), WINDOW - 1)

    @classmethod
    def fit(cls, data: TimeTable, labels: Labels, split: Split, settings: TaskSettings) -> Self:
        horizons, free = _horizons(data, settings), los.free_flow(data, _cuts(data)[0])
        ahead = horizon_steps(horizons, data.step_s)
        span = slice(int(split.train.index.max()) // len(data.sites) + 1)
        ratio = (data.speed_mph[span] / free.mph).astype(np.float32)
        usual = UsualDay.fit(data.times[span], ratio, labels.codes[span], 86_400 / data.step_s)
        expected = usual.at(usual.rows(data.times[span]), np.arange(1, len(data.sites) + 1))[..., 0]
        return cls(
            classes=labels.classes,
            horizons_min=horizons,
            sites=tuple(site.id for site in data.sites),
            steps_per_day=86_400 / data.step_s,
            freeway=free.freeway,
            free_flow_mph=free.mph,
            usual=usual,
            neighbours=find_neighbours(ratio, expected, min(ahead[len(ahead) // 2], max(len(ratio) - 1, 1))),
        )

    def _free_flow(self, data: TimeTable) -> np.ndarray:
        """[S], or [T, S] where a new site off the freeway has only its own readings so far to go by."""
        numbers = site_numbers(self, data)
        given = np.array([site.free_flow_mph or np.nan for site in data.sites])
        mph = np.where(numbers > 0, self.free_flow_mph[numbers - 1], given)
        new = np.isnan(mph)
        if self.freeway or not new.any():
            return np.nan_to_num(mph, nan=los.FREEWAY_MPH)
        import pandas as pd

        speeds = pd.DataFrame(data.speed_mph[:, new])
        so_far = speeds.where(speeds > 0).expanding(WINDOW).quantile(los.PERCENTILE / 100)
        by_step = np.tile(mph, (len(data.times), 1))
        by_step[:, new] = so_far.fillna(np.median(self.free_flow_mph))
        return by_step

    def codes(self, data: TimeTable) -> np.ndarray:
        return los.level_of_service(data.speed_mph, self._free_flow(data))

    def inputs(self, data: TimeTable, settings: InputSettings) -> Inputs:
        numbers, free = site_numbers(self, data), self._free_flow(data)
        wanted = self.neighbours[numbers - 1] + 1
        columns = np.concatenate([numbers, np.setdiff1d(wanted[numbers > 0], numbers)])
        column_of = np.zeros(len(self.sites) + 1, np.int64)
        column_of[columns] = np.arange(len(columns))
        neighbours = np.where(numbers[:, None] > 0, column_of[wanted], np.arange(len(numbers))[:, None])
        return SpeedWindows(
            data,
            ratio=(data.speed_mph / free).astype(np.float32),
            codes=los.level_of_service(data.speed_mph, free),
            numbers=columns,
            neighbours=neighbours,
            usual=self.usual,
            ahead=horizon_steps(self.horizons_min, data.step_s),
            settings=settings,
        )

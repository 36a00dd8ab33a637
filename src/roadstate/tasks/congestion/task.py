"""The congestion task: a site's level of service some minutes after its last reading."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import polars as pl

from roadstate.data.types import SPEED, TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.blocks import Arrays, Inputs, InputSettings, longest_look_back, side_by_side
from roadstate.features.speeds.context import NEIGHBOUR_LAGS, SpeedBlock, context_blocks, window_block
from roadstate.features.speeds.history import SpeedHistory
from roadstate.features.speeds.neighbours import find_neighbours
from roadstate.features.speeds.usual_day import UsualDay
from roadstate.records import Array
from roadstate.tasks.answers import Quantity
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.congestion import level_of_service as los
from roadstate.tasks.samples import Labels, Split
from roadstate.tasks.timed import TimeTask
from roadstate.tasks.timeline import fixed_cuts, horizon_steps, site_numbers, split_spans, whole_steps

HORIZONS_MIN = (15, 30, 60)
WINDOW = 12
KM_PER_MILE = 1.609344


def _cuts(data: TimeTable) -> tuple[int, int]:
    steps = len(data.times)
    return fixed_cuts(data) or (int(los.TRAINING_SHARE * steps), int(los.SEEN_SHARE * steps))


def _horizons(step_s: int, settings: TaskSettings) -> tuple[int, ...]:
    horizons = tuple(sorted(set(settings.horizons_min or whole_steps(HORIZONS_MIN, step_s))))
    if horizons[0] <= 0:
        raise RoadstateError("A congestion horizon must be above 0 min. For the state now, use `roadstate label`.")
    return horizons


@dataclass(frozen=True, kw_only=True)
class CongestionTask(TimeTask):
    """Free-flow speeds, usual speeds and neighbours."""

    name: ClassVar[str] = "congestion"
    reads: ClassVar[str] = "congestion"
    default_model: ClassVar[str] = "mtp"
    scores_gaps: ClassVar[bool] = True
    fresh_s: ClassVar[int] = 15 * 60
    lowest_value: ClassVar[float] = 0.0
    views: ClassVar[str] = "roadstate.reporting.views.congestion:CongestionViews"
    requests: ClassVar[str] = "roadstate.operations.requests.congestion:CongestionRequests"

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
    def label_table(cls, data: TimeTable) -> tuple[pl.DataFrame, tuple[str, ...]]:
        """With the speed before the label."""
        table, notes = super().label_table(data)
        return table.insert_column(2, pl.Series(SPEED, data.speed_mph.ravel(), nan_to_null=True)), notes

    @classmethod
    def split(cls, data: TimeTable, labels: Labels, settings: TaskSettings) -> Split:
        ahead = horizon_steps(_horizons(data.step_s, settings), data.step_s)
        try:
            return split_spans(labels, ahead, _cuts(data), WINDOW - 1)
        except RoadstateError as error:
            raise RoadstateError(
                f"{error} The model `pretrained` needs no fit: `roadstate predict pretrained`."
            ) from None

    @classmethod
    def fit(cls, data: TimeTable, labels: Labels, split: Split, settings: TaskSettings) -> Self:
        horizons = _horizons(data.step_s, settings)
        free = los.free_flow(data, _cuts(data)[0])
        ahead = horizon_steps(horizons, data.step_s)
        span = slice(data.grid.span(split.train.index).stop)
        ratio = (data.speed_mph[span] / free.mph).astype(np.float32)
        usual = UsualDay.fit(data.times[span], ratio, labels.codes[span], data.steps_per_day)
        expected = usual.at(usual.rows(data.times[span]), np.arange(1, len(data.sites) + 1))[..., 0]
        return cls(
            classes=labels.classes,
            horizons_min=horizons,
            sites=tuple(site.id for site in data.sites),
            steps_per_day=data.steps_per_day,
            freeway=free.freeway,
            free_flow_mph=free.mph,
            usual=usual,
            neighbours=find_neighbours(ratio, expected, min(ahead[len(ahead) // 2], max(len(ratio) - 1, 1))),
        )

    @classmethod
    def for_any_road(cls, step_s: int, horizons_min: tuple[int, ...] | None = None) -> Self:
        """For a model that needs no fit. Every site is new to it."""
        return cls(
            classes=los.CLASSES,
            horizons_min=_horizons(step_s, TaskSettings(horizons_min=horizons_min)),
            steps_per_day=86_400 / step_s,
            freeway=True,
            free_flow_mph=np.array([los.FREEWAY_MPH]),
            usual=UsualDay(np.zeros((1, 2, 1, 3), np.float16), (0, 0)),
            neighbours=np.zeros((0, 0), np.int64),
        )

    def bounds(self, data: TimeTable, index: np.ndarray) -> np.ndarray:
        """[N, 2] in mph: where `high` ends and where `low` begins."""
        free_flow_mph = np.broadcast_to(self._free_flow(data), data.grid.shape)[data.grid.locate(index)]
        return free_flow_mph[:, None] * np.array([los.HIGH_BELOW_MPH, los.LOW_ABOVE_MPH]) / los.FREEWAY_MPH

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

    def values(self, data: TimeTable) -> np.ndarray:
        return data.speed_mph

    def quantity(self, data: TimeTable) -> Quantity:
        is_metric = data.about.options.get("unit", "mph") != "mph"
        return Quantity("speed", "kmh", KM_PER_MILE) if is_metric else Quantity("speed", "mph")

    def context_blocks(self, settings: InputSettings) -> list[SpeedBlock]:
        """The columns of a batch's `context`."""
        return context_blocks(self.horizon_steps, self.steps_per_day, settings.soft_label) if settings.context else []

    def look_back(self, settings: InputSettings) -> int:
        return longest_look_back([window_block(settings.window), *self.context_blocks(settings)])

    def _history(self, data: TimeTable, free_flow_mph: np.ndarray, window: int) -> SpeedHistory:
        """A new site is its own neighbour. A known one keeps its neighbours, whether or not the data has them."""
        numbers = site_numbers(self, data)
        wanted = self.neighbours[numbers - 1] + 1
        columns = np.concatenate([numbers, np.setdiff1d(wanted[numbers > 0], numbers)])
        column_of = np.zeros(len(self.sites) + 1, np.int64)
        column_of[columns] = np.arange(len(columns))
        return SpeedHistory(
            data,
            ratio=(data.speed_mph / free_flow_mph).astype(np.float32),
            numbers=columns,
            neighbours=np.where(numbers[:, None] > 0, column_of[wanted], np.arange(len(numbers))[:, None]),
            usual=self.usual,
            ahead=self.horizon_steps,
            lead=max(window, *NEIGHBOUR_LAGS),
        )

    def inputs(self, data: TimeTable, settings: InputSettings) -> Inputs:
        """`values` [B, 1, window], `context` [B, F], and `start` [B], the window's first step within the day."""
        free_flow_mph = self._free_flow(data)
        codes = los.level_of_service(data.speed_mph, free_flow_mph).ravel()
        history = self._history(data, free_flow_mph, settings.window)
        window = window_block(settings.window)
        context = self.context_blocks(settings)

        def gather(cells: np.ndarray) -> Arrays:
            step, site = data.grid.locate(cells)
            return {
                "values": window.gather(history, cells)[:, None],
                "context": side_by_side(context, history, cells),
                "start": (history.fraction[step] * self.steps_per_day - (settings.window - 1)).astype(np.float32),
                "site": history.numbers[site],
                "current": codes[cells].astype(np.int64),
            }

        return gather

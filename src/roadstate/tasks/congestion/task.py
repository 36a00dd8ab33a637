"""The congestion task: a site's level of service some minutes after its last reading. N samples, T steps, S sites."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import polars as pl

from roadstate.data.readers.headers import MPH_IN
from roadstate.data.types import SPEED, About, TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.blocks import Arrays, Inputs, InputSettings, longest_look_back, side_by_side
from roadstate.features.speeds.context import NEIGHBOUR_LAGS, SpeedBlock, context_blocks, window_block
from roadstate.features.speeds.history import SpeedHistory
from roadstate.features.speeds.neighbours import find_neighbours
from roadstate.features.speeds.usual_day import UsualDay
from roadstate.records import Array
from roadstate.tasks.answers import Quantity
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.checks.habits import at_sites
from roadstate.tasks.checks.health import Sensor
from roadstate.tasks.checks.rush_hours import check_rush_hours
from roadstate.tasks.checks.speed_unit import check_speed_unit, fast_speeds
from roadstate.tasks.congestion import free_flow, labelling
from roadstate.tasks.congestion import level_of_service as los
from roadstate.tasks.congestion.reasons import reasons
from roadstate.tasks.samples import Labels, Split
from roadstate.tasks.status import OK, SHORT_HISTORY
from roadstate.tasks.timed import TimeTask
from roadstate.tasks.timeline import horizon_steps, site_numbers, split_spans, whole_steps

HORIZONS_MIN = (15, 30, 60)
WINDOW = 12
FAST_SHARE = 1.15
"""Of the free-flow speed. It stands in for `fast_mph` in a model of format 1."""
SAME_ROAD = 0.05
"""What a model learned of a site's classes holds while its free-flow speed changes by no more than this share."""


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
    default_model: ClassVar[str] = "speednet"
    scores_gaps: ClassVar[bool] = True
    fresh_s: ClassVar[int] = 15 * 60
    lowest_value: ClassVar[float] = 0.0
    views: ClassVar[str] = "roadstate.reporting.views.congestion:CongestionViews"
    requests: ClassVar[str] = "roadstate.operations.requests.congestion:CongestionRequests"

    free_flow_mph: Array
    """[S]; NaN where the training span could not tell."""
    usual: UsualDay
    neighbours: Array
    """[S, NEIGHBOURS], as positions in `sites`."""
    fast_mph: Array | None = None
    """[S]: what each site seldom exceeded in training."""
    streets: bool = True
    """A slow road has a street's bounds. In a model of format 1, every road has a freeway's."""
    new_site_mph: float | None = None
    """The free-flow speed of every new site, in a model of format 1 that was fitted on a freeway."""

    # Fitting

    @classmethod
    def label(cls, data: TimeTable) -> Labels:
        return labelling.fitting_labels(data)

    @classmethod
    def preview_labels(cls, data: TimeTable) -> Labels:
        return labelling.hindsight_labels(data)

    @classmethod
    def label_columns(cls, data: TimeTable) -> dict[str, pl.Series]:
        return {SPEED: pl.Series(data.speed_mph.ravel(), nan_to_null=True)}

    @classmethod
    def split(cls, data: TimeTable, labels: Labels, settings: TaskSettings) -> Split:
        ahead = horizon_steps(_horizons(data.step_s, settings), data.step_s)
        try:
            return split_spans(labels, ahead, labelling.cuts(data), WINDOW - 1)
        except RoadstateError as error:
            raise RoadstateError(f"{error} {labelling.NEEDS_NO_FIT}") from None

    @classmethod
    def fit(cls, data: TimeTable, labels: Labels, split: Split, settings: TaskSettings) -> Self:
        horizons = _horizons(data.step_s, settings)
        mph = labelling.training_free_flow(data)
        ahead = horizon_steps(horizons, data.step_s)
        span = slice(0, data.grid.span(split.train.index).stop)
        ratio = (data.speed_mph[span] / free_flow.by_step(mph, data, span)).astype(np.float32)
        usual = UsualDay.fit(data.times[span], ratio, labels.codes[span], data.steps_per_day)
        expected = usual.at(usual.rows(data.times[span]), np.arange(1, len(data.sites) + 1))[..., 0]
        return cls(
            classes=labels.classes,
            horizons_min=horizons,
            sites=tuple(site.id for site in data.sites),
            steps_per_day=data.steps_per_day,
            free_flow_mph=mph,
            fast_mph=fast_speeds(data.during(span)),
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
            free_flow_mph=np.zeros(0),
            usual=UsualDay(np.zeros((1, 2, 1, 3), np.float16), (0, 0)),
            neighbours=np.zeros((0, 0), np.int64),
        )

    # Classes

    def _fitted_mph(self, data: TimeTable) -> np.ndarray:
        """[S]; NaN for a new site."""
        return at_sites(self.free_flow_mph, site_numbers(self, data), new=self.new_site_mph or np.nan)

    def _settled_mph(self, data: TimeTable) -> np.ndarray:
        """[S]: what the data gives, else what the model was fitted with."""
        given = free_flow.given(data)
        return np.where(np.isnan(given), self._fitted_mph(data), given)

    def free_flow(self, data: TimeTable, index: np.ndarray, *, guessed: bool = True) -> np.ndarray:
        """[N] in mph, from nothing after each sample's t. NaN where a new site's record is too short to tell.

        With `guessed`, a short record that shows a freeway's speeds is taken for one.
        """
        settled = self._settled_mph(data)
        if not len(index) or not np.isnan(settled).any():
            return settled[data.grid.site_of(index)]
        span = data.grid.span(index)
        return free_flow.by_step(settled, data, span, guessed=guessed).take(data.grid.later(index, -span.start))

    def with_free_flow(self, data: TimeTable) -> TimeTable:
        """Each site carries its free-flow speed as of the last step."""
        speeds = np.nan_to_num(self.free_flow(data, data.grid.at_step(-1))).tolist()
        sites = (replace(site, free_flow_mph=mph or None) for site, mph in zip(data.sites, speeds, strict=True))
        return replace(data, sites=tuple(sites))

    def bounds(self, data: TimeTable, index: np.ndarray) -> np.ndarray:
        """[N, 2] in mph: `high` is below the first, and `low` above the second. NaN where `free_flow` is."""
        return np.stack(los.class_bounds(self.free_flow(data, index), streets=self.streets), axis=1)

    def classes_of(self, speed_mph: np.ndarray, free_flow_mph: np.ndarray) -> np.ndarray:
        """The codes of any speeds. The two broadcast."""
        return los.level_of_service(speed_mph, free_flow_mph, streets=self.streets)

    def codes(self, data: TimeTable) -> np.ndarray:
        return self.classes_of(data.speed_mph, free_flow.by_step(self._settled_mph(data), data))

    def current(self, data: TimeTable, index: np.ndarray) -> np.ndarray:
        return self.classes_of(data.speed_mph[data.grid.locate(index)], self.free_flow(data, index))

    def has_classes(self, data: TimeTable, index: np.ndarray) -> np.ndarray:
        return ~np.isnan(self.free_flow(data, index))

    @property
    def own_look_back(self) -> int:
        return max(super().own_look_back, self.fresh_steps + self._free_flow_look_back)

    @property
    def _free_flow_look_back(self) -> int:
        return 0 if self.new_site_mph else free_flow.look_back(self.step_s)

    # Answers

    def reasons(self, data: TimeTable, index: np.ndarray) -> list[str]:
        return reasons(self, data, index)

    def values(self, data: TimeTable) -> np.ndarray:
        return data.speed_mph

    def quantity(self, data: TimeTable) -> Quantity:
        return Quantity("speed", "kmh", MPH_IN["kmh"]) if data.about.metric else Quantity("speed", "mph")

    def answer_notes(self, data: TimeTable, index: np.ndarray, status: np.ndarray) -> list[str]:
        short = index[status == SHORT_HISTORY]
        classless = np.unique(data.grid.site_of(short[~self.has_classes(data, short)]))
        return super().answer_notes(data, index, status) + labelling.classless_notes(data, classless)

    # New data

    def check(self, data: TimeTable, fitted_on: About) -> None:
        super().check(data, fitted_on)
        if self.habits:
            fast_mph = FAST_SHARE * self.free_flow_mph if self.fast_mph is None else self.fast_mph
            numbers = site_numbers(self, data)
            check_speed_unit(data, at_sites(fast_mph, numbers, new=np.nan), fitted_on)
            check_rush_hours(data, self.usual, numbers, self._fitted_mph(data))

    def watched(self, data: TimeTable) -> list[Sensor]:
        return [Sensor([data.speed_mph], resting=free_flow.given(data))]

    def statuses(self, data: TimeTable, index: np.ndarray, settings: InputSettings) -> np.ndarray:
        """History is also short while it cannot tell the free-flow speed."""
        status = super().statuses(data, index, settings)
        status[(status == OK) & np.isnan(self.free_flow(data, index, guessed=False))] = SHORT_HISTORY
        return status

    # Inputs

    def context_blocks(self, settings: InputSettings) -> list[SpeedBlock]:
        """The columns of a batch's `context`."""
        return context_blocks(self.horizon_steps, self.steps_per_day, settings.soft_label) if settings.context else []

    def look_back(self, settings: InputSettings) -> int:
        """A new site's oldest input is a share of the free-flow speed that it had then."""
        blocks = [window_block(settings.window), *self.context_blocks(settings)]
        return longest_look_back(blocks) + self._free_flow_look_back

    def _history(self, data: TimeTable, free_flow_mph: np.ndarray, window: int) -> SpeedHistory:
        """A new site is its own neighbour. A known one keeps its neighbours, whether or not the data has them."""
        is_changed = np.abs(free_flow.given(data) / self._fitted_mph(data) - 1) > SAME_ROAD
        numbers = np.where(is_changed, 0, site_numbers(self, data))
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
        free_flow_mph = free_flow.by_step(self._settled_mph(data), data)
        codes = self.classes_of(data.speed_mph, free_flow_mph).ravel()
        history = self._history(data, free_flow_mph, settings.window)
        window = window_block(settings.window)
        context = self.context_blocks(settings)

        def gather(cells: np.ndarray) -> Arrays:
            step, site = data.grid.locate(cells)
            start = history.fraction[step] * self.steps_per_day - (settings.window - 1)
            return {
                "values": window.gather(history, cells)[:, None],
                "context": side_by_side(context, history, cells),
                "start": start.astype(np.float32) if settings.clock else np.zeros(len(cells), np.float32),
                "site": history.numbers[site],
                "current": codes[cells].astype(np.int64),
            }

        return gather

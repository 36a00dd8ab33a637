"""What tasks share whose samples are the cells of a time table. N samples, H horizons, T steps, S sites."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
import polars as pl

from roadstate.data.bulk import present_time
from roadstate.data.grid_columns import later_times, named, site_and_time, time_text
from roadstate.data.images import looks
from roadstate.data.types import About, Category, Site, TimeTable
from roadstate.errors import RoadstateError, some
from roadstate.features.blocks import InputSettings
from roadstate.features.usual_week import UsualWeek
from roadstate.tasks.answers import Quantity, Rows
from roadstate.tasks.base import Task
from roadstate.tasks.checks import health
from roadstate.tasks.checks.habits import Habits, at_sites, usual_fields
from roadstate.tasks.checks.zone import check_zone, offsets_of
from roadstate.tasks.samples import Groups, Samples, Seen, Split
from roadstate.tasks.status import NO_VIEW, OK, SHORT_HISTORY, STALE, SUSPECT
from roadstate.tasks.timeline import horizon_steps, site_numbers, span_samples

SHORT_SPAN = "quarters of a day, since the test span is short; it may be too narrow"


def _periods(data: TimeTable, index: np.ndarray, length: str) -> np.ndarray:
    """[N]: the number of each sample's day, hour or other period, by the local clock."""
    return data.times.astype(f"datetime64[{length}]").astype(np.int64)[data.grid.step_of(index)]


@dataclass(frozen=True, kw_only=True)
class TimeTask(Task):
    """The class of a site at t + h, from readings up to t. Its inputs include `site` [B] and `current` [B]."""

    data_type: ClassVar[type] = TimeTable
    spares_validation: ClassVar[bool] = True
    scores_gaps: ClassVar[bool] = False
    """Its value is scored also where the reading at t is missing."""
    fresh_s: ClassVar[int]
    """A site whose last reading is older than this is stale."""
    lowest_value: ClassVar[float] = -np.inf
    """No forecast of `values` can be lower."""
    history_s: ClassVar[int] = 0
    """The least record that a model with context needs, whatever its window."""

    habits: Habits | None = None
    """None for a task that was fitted on nothing."""

    @property
    def step_s(self) -> int:
        """The step of the grid that it was fitted on."""
        return round(86_400 / self.steps_per_day)

    @property
    def horizon_steps(self) -> tuple[int, ...]:
        """[H]: the horizons as steps."""
        return horizon_steps(self.horizons_min, self.step_s)

    @property
    def fresh_steps(self) -> int:
        """A reading is fresh at its own step and up to this many in all."""
        return self.fresh_s // self.step_s + 1

    @classmethod
    def label_table(cls, data: TimeTable) -> tuple[pl.DataFrame, tuple[str, ...]]:
        """`site, time`, the `label_columns` and `label`, for every cell."""
        labels = cls.preview_labels(data)
        readings = cls.label_columns(data)
        if not readings and (labels.codes < 0).all():
            raise RoadstateError(f"{data.about.name} has no state to label. Name its column with --label-column.")
        columns = site_and_time(data, np.arange(data.grid.size, dtype=np.int32)) | readings
        return pl.DataFrame(columns | {"label": named(labels.classes, labels.codes.ravel())}), labels.notes

    @classmethod
    def label_columns(cls, data: TimeTable) -> dict[str, pl.Series]:
        """The readings that labels are made of."""
        return {}

    @staticmethod
    def training_span(data: TimeTable, split: Split) -> TimeTable:
        """It ends with the last training sample."""
        return data.during(slice(data.grid.span(split.train.index).stop))

    def with_habits(self, data: TimeTable, split: Split) -> Self:
        training = self.training_span(data, split)
        first, last = training.times[[0, -1]].astype("datetime64[D]").astype(int).tolist()
        habits = Habits(
            days=(first, last),
            utc_offsets_s=offsets_of(training),
            steady=health.steady_sites(self.watched(training), training),
            fields=usual_fields(training, self.fields()),
        )
        return replace(self, habits=habits)

    def fields(self) -> tuple[str, ...]:
        """The channels that new data must have, beside what its classes are made of."""
        return ()

    def folds(
        self, data: TimeTable, samples: Samples, count: int, settings: InputSettings, seed: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of time, with a gap of a horizon and a window around each."""
        step = data.grid.step_of(samples.index)
        gap = max(self.horizon_steps) + settings.window
        for start, stop in pairwise(np.linspace(step.min(), step.max() + 1, count + 1)):
            yield (step >= start) & (step < stop), (step >= start - gap) & (step < stop + gap)

    def before_test(self, data: TimeTable, split: Split) -> TimeTable:
        """It ends with the last sample of training or validation."""
        last = max(part.index.max(initial=0) for part in (split.train, split.validation))
        stop = int(data.grid.step_of(last)) + 1
        return data if stop == data.grid.steps else data.during(slice(stop))

    @abstractmethod
    def look_back(self, settings: InputSettings) -> int:
        """The steps before t that `inputs` reads. `latest` drops all that is older."""

    @property
    def own_look_back(self) -> int:
        return max(self.fresh_steps, health.stuck_steps(self.step_s, steady=True))

    def current(self, data: TimeTable, index: np.ndarray) -> np.ndarray:
        return self.codes(data).ravel()[index]

    def values(self, data: TimeTable) -> np.ndarray | None:
        """[T, S]: the channel that is forecast as a value, if the data has one."""
        return None

    def target_values(self, data: TimeTable, index: np.ndarray) -> np.ndarray | None:
        values = self.values(data)
        if values is None:
            return None
        cells = data.grid.later(index[:, None], np.array(self.horizon_steps))
        return np.where(cells < values.size, values.take(cells, mode="clip"), np.nan).astype(np.float32)

    def labelled_samples(self, data: TimeTable) -> Samples:
        return span_samples(self.codes(data), self.horizon_steps, 0, data.grid.steps)

    def seen(self, data: TimeTable, split: Split) -> Seen:
        end = data.times[-1] + np.timedelta64(data.step_s, "s")
        if len(split.test):
            end = data.times[data.grid.span(split.test.index).start]
        usual = self.usual_week(self.before_test(data, split))
        return Seen(span=np.array([data.times[0], end]), sites=data.sites, usual=usual)

    def usual_week(self, data: TimeTable, without: np.ndarray | None = None) -> UsualWeek:
        """The historical average of a table, less any steps that are marked in `without` [T]."""
        codes = self.codes(data)
        values = self.values(data)
        if without is not None and without.any():
            codes = np.where(without[:, None], -1, codes)
            values = None if values is None else np.where(without[:, None], np.nan, values)
        return UsualWeek.fit(data, codes, values, len(self.classes))

    def _is_only_site(self, data: TimeTable) -> bool:
        """A file of one site may take its id from its name, so another id does not prove another site."""
        return len(self.sites) == len(data.sites) == 1

    def was_seen(self, seen: Seen, data: TimeTable, index: np.ndarray) -> np.ndarray:
        assert seen.span is not None
        step, site = data.grid.locate(index)
        reach = np.timedelta64(max(self.horizons_min), "m")
        during = (data.times + reach >= seen.span[0]) & (data.times < seen.span[1])
        known = (site_numbers(self, data) > 0) | self._is_only_site(data)
        return during[step] & known[site]

    def is_newer(self, seen: Seen, data: TimeTable, index: np.ndarray) -> np.ndarray:
        assert seen.span is not None
        return (data.times >= seen.span[1])[data.grid.step_of(index)]

    def blocks(self, data: TimeTable, index: np.ndarray, at_least: int = 1) -> Groups:
        """Readings close in time are not independent, so a block is a day with all its sites."""
        days = Groups.of(_periods(data, index, "D"), "whole days")
        if days.count >= at_least:
            return days
        return Groups.of(_periods(data, index, "6h"), SHORT_SPAN)

    def slices(self, data: TimeTable, index: np.ndarray) -> dict[str, Groups]:
        """By the local hour of t, and by site in the data's order."""
        return {
            "hour": Groups(_periods(data, index, "h") % 24, 24, "hours"),
            "site": Groups(data.grid.site_of(index), data.grid.sites, "sites"),
        }

    def quantities(self, data: TimeTable) -> dict[str, np.ndarray | Category]:
        channels = {name: values.ravel() for name, values in data.numbers.items()}
        categories = data.categories | {"class": Category(names=self.classes, codes=self.codes(data))}
        return channels | {name: replace(one, codes=one.codes.ravel()) for name, one in categories.items()}

    def check_related(self, data: TimeTable) -> None:
        if not (self._is_only_site(data) or site_numbers(self, data).any()):
            raise RoadstateError(f"{data.about.name} shares no site with the champion. Give it a `name` of its own.")

    def check(self, data: TimeTable, fitted_on: About) -> None:
        if data.step_s != self.step_s:
            raise RoadstateError(
                f"The model takes a reading every {self.step_s / 60:g} min, but {data.about.name} has one every "
                f"{data.step_s / 60:g} min. Fit a model on data with this step."
            )
        if self.habits:
            check_zone(data, self.habits)

    def every_sample(self, data: TimeTable) -> np.ndarray:
        return np.flatnonzero(data.present)

    def latest(self, data: TimeTable, look_back: int) -> tuple[TimeTable, np.ndarray]:
        """Every site at the last step."""
        recent = data.during(slice(-1 - look_back, None))
        return recent, recent.grid.at_step(-1)

    def until_present(self, data: TimeTable) -> TimeTable:
        """Up to --as-of, or else to the time of the bulk of the sites."""
        heard = data.present.any(axis=0)
        if data.about.origins.get("present") == "flag" or not heard.any():
            return data
        last_steps = data.grid.steps - 1 - data.present[::-1].argmax(axis=0)[heard]
        read_steps = np.flatnonzero(data.present.any(axis=1))
        now = present_time(last_steps * data.step_s, read_steps * data.step_s, data.step_s) // data.step_s
        return data if now == read_steps[-1] else data.during(slice(now + 1))

    def watched(self, data: TimeTable) -> list[health.Sensor]:
        """The sensors of a site, any of which makes it suspect if it is stuck."""
        return []

    def history_steps(self, settings: InputSettings) -> int:
        """How long a site's record must be for a model with these settings to answer as well as it can."""
        return max(settings.window, self.history_s // self.step_s * settings.context)

    def statuses(self, data: TimeTable, index: np.ndarray, settings: InputSettings) -> np.ndarray:
        if not len(index):
            return np.zeros(0, np.int8)
        steps = data.grid.span(index)
        steady = np.zeros(data.grid.sites, bool)
        if self.habits and self.habits.steady is not None:
            steady = at_sites(self.habits.steady, site_numbers(self, data), new=False)
        status = np.full((steps.stop - steps.start, data.grid.sites), OK, np.int8)
        status[health.short_history(data, steps, settings.window, self.history_steps(settings))] = SHORT_HISTORY
        status[health.stuck(self.watched(data), data, steps, steady)] = SUSPECT
        status[health.just_dropped(data, steps, self.fresh_steps)] = SUSPECT
        status[health.readings_within(data.present, steps, self.fresh_steps) == 0] = STALE
        return status.take(data.grid.later(index, -steps.start))

    def alert(self, data: TimeTable, status: np.ndarray) -> str | None:
        """That most sites get no answer, so that few warnings are not taken for clear roads."""
        stale, suspect = (np.count_nonzero(status == code) for code in (STALE, SUSPECT))
        if 2 * (stale + suspect) <= len(status):
            return None
        causes = [f"{stale:,} stale, with no reading in the last {self.fresh_s // 60} min"] if stale else []
        causes += [f"{suspect:,} suspect, with a sensor that is stuck or at 0"] if suspect else []
        return (
            f"At {time_text(data, -1)}, {stale + suspect:,} of {len(status):,} sites have no answer "
            f"({'; '.join(causes)}). No warning there does not mean a clear road."
        )

    def answer_notes(self, data: TimeTable, index: np.ndarray, status: np.ndarray) -> list[str]:
        if not len(suspect := np.unique(data.grid.site_of(index[status == SUSPECT]))):
            return []
        names = some((data.sites[site].id for site in suspect), 5)
        return [f"No answer while a sensor is stuck on one value, or has just dropped to 0 (status suspect): {names}."]

    def _last_known(
        self, data: TimeTable, index: np.ndarray, known: Callable[[np.ndarray], np.ndarray], steps: int
    ) -> np.ndarray:
        """[N]: the site's last cell within so many steps for which `known` holds, or -1."""
        found = np.where(known(index), index, -1)
        lacking = np.flatnonzero(found < 0)
        cells = data.grid.window(index[lacking], min(steps, data.grid.steps))
        usable = known(np.maximum(cells, 0).ravel()).reshape(cells.shape)
        found[lacking] = np.where(usable, cells, -1).max(axis=1, initial=-1)
        return found

    def measured(self, data: TimeTable, index: np.ndarray, steps: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """With `steps`, it looks so far back, fresh or not."""
        cells = self._last_known(data, index, lambda cells: self.current(data, cells) >= 0, steps or self.fresh_steps)
        return np.where(cells >= 0, self.current(data, np.where(cells >= 0, cells, index)), -1), cells

    def last_value(self, data: TimeTable, index: np.ndarray) -> np.ndarray:
        """[N] float32: the value that was last read at the site. NaN unless it is fresh."""
        values = self.values(data)
        if values is None:
            return np.full(len(index), np.nan, np.float32)
        cells = self._last_known(data, index, lambda cells: ~np.isnan(values.take(cells)), self.fresh_steps)
        return np.where(cells >= 0, values.take(cells), np.nan).astype(np.float32)

    def with_free_flow(self, data: TimeTable) -> TimeTable:
        """The table, with whatever its classes take from a long record. Any few of its steps can then be classed."""
        return data

    def quantity(self, data: TimeTable) -> Quantity:
        """How the columns of `values` are named, and in which unit they are."""
        return Quantity("value")

    def answer_columns(self, data: TimeTable, rows: Rows) -> dict[str, pl.Series]:
        """`valid_time`, `measured` and `risk`, and the value with its interval where the model forecasts one."""
        columns = {
            "valid_time": later_times(data, rows.index, self.horizons_min, rows.column),
            "measured": named(self.classes, rows.measured),
            "risk": pl.Series(rows.risk, nan_to_null=True),
        }
        return columns if rows.quantiles is None else columns | self.quantity(data).columns(rows.quantiles)

    def frame_statuses(self, data: TimeTable, index: np.ndarray, faults: np.ndarray) -> np.ndarray:
        """A measured state needs no camera, and beside other channels an unreadable file is a missing step."""
        is_missing = (faults == looks.UNREADABLE) & bool(data.numbers or data.categories)
        return np.where(is_missing | (self.measured(data, index)[0] >= 0), OK, NO_VIEW)

    def keys(self, data: TimeTable, index: np.ndarray, column: np.ndarray) -> dict[str, pl.Series]:
        return site_and_time(data, index) | {"horizon_min": pl.Series(np.array(self.horizons_min, np.int32)[column])}

    def sites_of(self, data: TimeTable) -> tuple[Site, ...]:
        return data.sites

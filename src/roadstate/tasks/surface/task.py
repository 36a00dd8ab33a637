"""The surface task: is a road clear, slushy or icy, now and in the next hours? B or N samples, W steps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import polars as pl

from roadstate.data.forecasts.attach import attach_forecast
from roadstate.data.forecasts.channels import ISSUED, Purpose, forecast_channels
from roadstate.data.types import SURFACE_CLASSES, About, TimeTable
from roadstate.errors import RoadstateError, some
from roadstate.features.blocks import Block, Inputs, InputSettings
from roadstate.features.weather.approaching import find_rings
from roadstate.features.weather.coming import coming_block, road_block
from roadstate.features.weather.context import TIME_OF_DAY
from roadstate.features.weather.echoes import find_echoes
from roadstate.features.weather.fields import Column, FieldGroup, readings
from roadstate.features.weather.neighbours import Ring, find_nearest
from roadstate.features.weather.physics import SNOWING, Roles, field_roles, find_roles
from roadstate.features.weather.record import Record, Schema
from roadstate.features.weather.temperature import temperature_block
from roadstate.records import Array
from roadstate.tasks import timeline
from roadstate.tasks.answers import Quantity
from roadstate.tasks.base import Part, TaskSettings
from roadstate.tasks.checks.fields import check_present, check_ranges
from roadstate.tasks.checks.health import Sensor
from roadstate.tasks.checks.temperature_unit import check_temperature_unit
from roadstate.tasks.samples import Labels, Split
from roadstate.tasks.surface.features import SurfaceFeatures
from roadstate.tasks.surface.freezing import crossing_times, crossings
from roadstate.tasks.surface.reasons import reasons
from roadstate.tasks.timed import TimeTask

HORIZONS_MIN = (0, 60, 180)
CUT_SHARES = (0.7, 0.8)
TEST_LEAD = 4
"""The test is scored from its fifth step on."""
MEMORY_DAYS = 7
CELLS_AT_ONCE = 300_000
"""The features of a long record are worked out for about so many cells at a time."""


def _recode(state: np.ndarray, classes: tuple[str, ...]) -> np.ndarray:
    """A model that knows only one slippery class takes the other for it, never for unknown."""
    own = [classes.index(name) if name in classes else len(classes) - 1 for name in SURFACE_CLASSES]
    return np.array([*own, -1], np.int8)[state]


def _slippery_cuts(codes: np.ndarray) -> tuple[int, int]:
    """The steps by which 70% and 80% of the slippery readings have passed."""
    passed = np.cumsum((codes > 0).sum(axis=1))
    validation, test = np.searchsorted(passed / passed[-1], CUT_SHARES) + 1
    return int(validation), int(test)


@dataclass(frozen=True, kw_only=True)
class SurfaceTask(TimeTask):
    """It keeps apart what any site can know and what only a surface sensor can."""

    name: ClassVar[str] = "surface"
    reads: ClassVar[str] = "surface"
    default_model: ClassVar[str] = "mmtransformer+gradient-boosting"
    fresh_s: ClassVar[int] = 60 * 60
    history_s: ClassVar[int] = 2 * 60 * 60
    views: ClassVar[str] = "roadstate.reporting.views.surface:SurfaceViews"
    requests: ClassVar[str] = "roadstate.operations.requests.surface:SurfaceRequests"
    supplements: ClassVar[dict[str, str]] = {
        "road-temperature": "roadstate.models.supplements.road_temperature:RoadTemperature",
        "coming-weather": "roadstate.models.supplements.coming_weather:ComingWeather",
    }

    weather: FieldGroup
    """All the fields that horizon 0 may see."""
    sensor: FieldGroup
    echoes: tuple[str, ...]
    """The fields of `sensor` that are there because they were found to repeat the label."""
    roles: Roles
    road_field: str | None
    """The road's temperature, which may be a field of the surface sensor."""
    snow_pattern: str
    memory_days: int
    """After so many days a reading is forgotten."""
    neighbours: Array
    """[S, k] positions in `sites`, or -1."""
    rings: dict[str, Array] = field(default_factory=dict)
    """Further such sets of sites, by name."""

    @classmethod
    def label(cls, data: TimeTable) -> Labels:
        """The classes that occur: three, or two where sensors report no slush, say."""
        counts = np.bincount(data.state[data.state >= 0], minlength=len(SURFACE_CLASSES))
        classes = tuple(name for name, count in zip(SURFACE_CLASSES, counts, strict=True) if count)
        if len(classes) < 2 or not counts[0]:
            raise RoadstateError(
                f"The surface states in {data.about.name} are {', '.join(classes) or 'all missing'}. "
                "Fit on a record that has both clear and slippery roads."
            )
        notes = () if classes == SURFACE_CLASSES else (f"Only two classes occur: {' and '.join(classes)}.",)
        return Labels(classes=classes, codes=_recode(data.state, classes), notes=notes)

    @classmethod
    def preview_labels(cls, data: TimeTable) -> Labels:
        return Labels(classes=SURFACE_CLASSES, codes=data.state)

    def check(self, data: TimeTable, fitted_on: About) -> None:
        """Nearly any table can be read as road weather, so refuse one that the model has no use for."""
        super().check(data, fitted_on)
        wanted = self.fields()
        if not (data.frame_paths or (data.state >= 0).any() or {*data.numbers, *data.categories} & {*wanted}):
            raise RoadstateError(
                f"{data.about.name} has no surface state, no frame and none of the model's fields ({some(wanted)}). "
                "Name its columns as in the data that the model was fitted on."
            )
        if self.habits:
            numbers = self.weather.numbers + self.sensor.numbers
            check_temperature_unit(data, numbers, self.road_field or self.roles.get("air"), self.habits)

    def check_fields(self, data: TimeTable, fitted_on: About) -> None:
        """The surface sensor's are not asked of sites that have none, which horizon 0 is for."""
        if not self.habits:
            return
        groups = (self.weather, self.sensor) if (data.state >= 0).any() else (self.weather,)
        numbers = [number for group in groups for number in group.numbers]
        choices = [choice for group in groups for choice in group.choices]
        check_present(data, [*numbers, *choices], self.habits, timeline.site_numbers(self, data), fitted_on)
        check_ranges(data, numbers, choices)

    def watched(self, data: TimeTable) -> list[Sensor]:
        """The air's and the road's thermometers: each with the whole station, and each alone."""
        channels = [data.numbers[name] for name in self.fields() if name in data.numbers]
        names = {self.roles.get("air"), self.roles.get("road"), self.road_field}
        thermometers = [values for name, values in data.numbers.items() if name in names]
        whole = [Sensor([thermometer, *channels]) for thermometer in thermometers]
        return whole + [Sensor([thermometer], is_slow=True) for thermometer in thermometers]

    @classmethod
    def split(cls, data: TimeTable, labels: Labels, settings: TaskSettings) -> Split:
        """At the data's own dates, else by its slippery readings, so that the test is not spring."""
        steps = timeline.horizon_steps(settings.horizons_min or HORIZONS_MIN, data.step_s)
        cuts = timeline.fixed_cuts(data) or _slippery_cuts(labels.codes)
        return timeline.split_spans(labels, steps, cuts, TEST_LEAD)

    @classmethod
    def fit(cls, data: TimeTable, labels: Labels, split: Split, settings: TaskSettings) -> Self:
        """Ranks, vocabularies and neighbours, from the training span."""
        training = cls.training_span(data, split)
        cells = np.flatnonzero(training.present)
        names = {*data.numbers, *data.categories} - {*forecast_channels(data.numbers), *data.sensor_fields}
        echoes = find_echoes(training, names, labels.codes, cells)
        weather = FieldGroup.fit(training, names - {*echoes}, cells)
        sensor = FieldGroup.fit(training, {*data.sensor_fields, *echoes}, cells)
        roles = field_roles(weather, sensor)
        task = cls(
            classes=labels.classes,
            horizons_min=settings.horizons_min or HORIZONS_MIN,
            sites=tuple(site.id for site in data.sites),
            steps_per_day=86_400 / data.step_s,
            weather=weather,
            sensor=sensor,
            echoes=echoes,
            roles=roles,
            road_field=roles.get("road") or find_roles(number.name for number in sensor.numbers).get("road"),
            snow_pattern=SNOWING,
            memory_days=MEMORY_DAYS,
            neighbours=find_nearest([number.column() for number in weather.numbers], training),
        )
        return replace(task, rings=find_rings(task.record(training)))

    def fields(self) -> tuple[str, ...]:
        """Those that its inputs are made of."""
        return self.weather.names + self.sensor.names

    def notes(self) -> tuple[str, ...]:
        if not self.echoes:
            return ()
        return (f"Hidden at 0 min, since each repeats the surface state by itself: {some(self.echoes)}.",)

    def codes(self, data: TimeTable) -> np.ndarray:
        """[T, S] in the model's classes."""
        return _recode(data.state, self.classes)

    def values(self, data: TimeTable) -> np.ndarray | None:
        """The road's temperature in °C."""
        return readings(data, self.road_field) if self.road_field else None

    # Features

    @property
    def schema(self) -> Schema:
        """What its blocks are declared from."""
        reach = math.ceil(self.memory_days * self.steps_per_day)
        return Schema(roles=self.roles, step_s=self.step_s, reach=reach, snow_pattern=self.snow_pattern)

    def record(self, data: TimeTable, columns: Sequence[Column] = (), *, with_state: bool = True) -> Record:
        """What its blocks gather from."""
        numbers = timeline.site_numbers(self, data)
        members = {"nearest": self.neighbours, **self.rings}
        return Record(
            data=data,
            schema=self.schema,
            columns=columns,
            rings={name: Ring.of(sites, numbers) for name, sites in members.items()},
            codes=self.codes(data) if with_state else None,
        )

    def road_record(self, data: TimeTable) -> Record:
        """For forecasts alone, since the road's temperature is in it whatever sensor it comes from."""
        roles = self.roles | ({"road": self.road_field} if self.road_field else {})
        return replace(self.record(data), schema=replace(self.schema, roles=roles))

    def inputs(self, data: TimeTable, settings: InputSettings) -> Inputs:
        """Horizon 0 may see `fields` [B, W, D], `detection_context` [B, F0] and `site`.

        Forecasts may also see `current`, `context` [B, F] and `sensor` [B, W, D2], whose first columns are the
        soft label encoding of the surface state.
        """
        return SurfaceFeatures(self, settings).inputs(data)

    def look_back(self, settings: InputSettings) -> int:
        return SurfaceFeatures(self, settings).look_back()

    def parts(self, data: TimeTable, index: np.ndarray, look_back: int) -> Iterator[Part]:
        """Spans of steps, each with the look-back before it."""
        if not len(index):
            yield Part(index, data, index)
            return
        length = max(CELLS_AT_ONCE // data.grid.sites, 2 * look_back, 1)
        steps = data.grid.step_of(index)
        span = (steps - steps.min()) // length
        for number in np.unique(span):
            rows = np.flatnonzero(span == number)
            start = max(int(steps[rows].min()) - look_back, 0)
            part = data.during(slice(start, int(steps[rows].max()) + 1))
            yield Part(rows, part, data.grid.later(index[rows], -start))

    # The road's temperature, the coming weather and the reasons for a warning

    @property
    def ahead_columns(self) -> list[int]:
        """The places of the horizons after 0."""
        return [column for column, minutes in enumerate(self.horizons_min) if minutes]

    @property
    def forecast_hours(self) -> int:
        """How far a weather forecast must reach."""
        return max(math.ceil(max(self.horizons_min) / 60), 1)

    def temperature_blocks(self) -> list[Block[Record]]:
        """What the road's temperature is forecast from. They gather from `road_record`."""
        return [temperature_block(self.schema, list(filter(None, self.horizons_min))), TIME_OF_DAY]

    def coming_blocks(self, kind: str = ISSUED) -> list[Block[Record]]:
        """What answers are corrected by, where there is a weather forecast. They gather from `road_record`."""
        ahead = list(filter(None, self.horizons_min))
        return [coming_block(self.schema, ahead, kind), road_block(self.schema), TIME_OF_DAY]

    def with_forecast(self, data: TimeTable, path: Path, purpose: Purpose = "latest") -> TimeTable:
        return attach_forecast(data, path, self.forecast_hours, readings(data, self.roles.get("air")), purpose)

    def reasons(self, data: TimeTable, index: np.ndarray) -> list[str]:
        found = np.empty(len(index), object)
        for part in self.parts(data, index, self.schema.reach):
            found[part.rows] = reasons(self.road_record(part.data), part.index, self.forecast_hours)
        return found.tolist()

    def quantity(self, data: TimeTable) -> Quantity:
        return Quantity("road_temp", "c")

    def further_columns(self, data: TimeTable, index: np.ndarray, quantiles: np.ndarray | None) -> dict[str, pl.Series]:
        """When the road will cross 0 °C."""
        if quantiles is None:
            return {}
        found = crossings(self.last_value(data, index), quantiles, self.horizons_min)
        return {f"{name}_at": crossing_times(data, index, minutes) for name, minutes in found.items()}

"""The surface task: is a road clear, slushy or icy, now and in the next hours? B samples, W steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from roadstate.data.readers.context import some
from roadstate.data.types import SURFACE_CLASSES, About, TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.blocks import Arrays, Inputs, InputSettings
from roadstate.features.calendar import calendar
from roadstate.features.weather.context import Context, find_neighbours, neighbour_weights
from roadstate.features.weather.fields import Choice, Column, Fields
from roadstate.features.weather.physics import derived_columns, field_roles, state_events, weather_events
from roadstate.features.weather.stores import Stores, StoreSettings
from roadstate.features.weather.windows import StepTable
from roadstate.records import Array
from roadstate.tasks import timeline
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.samples import Labels, Split
from roadstate.tasks.timed import TimeTask

HORIZONS_MIN = (0, 60, 180)
CUT_SHARES = (0.7, 0.8)
TEST_LEAD = 4
"""The test is scored from its fifth step on."""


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
    default_model: ClassVar[str] = "mmtransformer"
    fresh_s: ClassVar[int] = 60 * 60
    views: ClassVar[str] = "roadstate.reporting.views.surface:SurfaceViews"
    requests: ClassVar[str] = "roadstate.operations.requests.surface:SurfaceRequests"

    weather: Fields
    """All the fields that horizon 0 may see."""
    sensor: Fields
    roles: dict[str, str]
    neighbours: Array
    """[S, k] positions in `sites`, or -1."""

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

    def look_back(self, settings: InputSettings) -> int:
        """By then the slowest of the fading means has forgotten."""
        return settings.window + round(90 * self.steps_per_day) * settings.context

    def check(self, data: TimeTable, fitted_on: About) -> None:
        """Nearly any table can be read as road weather, so refuse one that the model has no use for."""
        super().check(data, fitted_on)
        wanted = [*self.weather.names, *self.sensor.names]
        if not (data.frame_paths or (data.state >= 0).any() or {*data.numbers, *data.categories} & {*wanted}):
            raise RoadstateError(
                f"{data.about.name} has no surface state, no frame and none of the model's fields ({some(wanted)}). "
                "Name its columns as in the data that the model was fitted on."
            )

    @classmethod
    def split(cls, data: TimeTable, labels: Labels, settings: TaskSettings) -> Split:
        """At the data's own dates, else by its slippery readings, so that the test is not spring."""
        steps = timeline.horizon_steps(settings.horizons_min or HORIZONS_MIN, data.step_s)
        cuts = timeline.fixed_cuts(data) or _slippery_cuts(labels.codes)
        return timeline.split_spans(labels, steps, cuts, TEST_LEAD)

    @classmethod
    def fit(cls, data: TimeTable, labels: Labels, split: Split, settings: TaskSettings) -> Self:
        """Ranks, vocabularies and neighbours, from the training span."""
        stop = int(split.train.index.max()) // len(data.sites) + 1
        rows = np.flatnonzero(data.present[:stop])
        weather = Fields.fit(data, {*data.numbers, *data.categories} - {*data.sensor_fields}, rows)
        sensor = Fields.fit(data, data.sensor_fields, rows)
        numbers = StepTable.of(replace(weather, choices=()).columns(data, 0), data.present.shape)
        return cls(
            classes=labels.classes,
            horizons_min=settings.horizons_min or HORIZONS_MIN,
            sites=tuple(site.id for site in data.sites),
            steps_per_day=86_400 / data.step_s,
            weather=weather,
            sensor=sensor,
            roles=field_roles(weather, sensor),
            neighbours=find_neighbours(numbers, stop),
        )

    def codes(self, data: TimeTable) -> np.ndarray:
        """[T, S] in the model's classes."""
        return _recode(data.state, self.classes)

    def _weather_columns(self, data: TimeTable, settings: InputSettings) -> Iterator[Column]:
        yield from self.weather.columns(data, settings.soft_label)
        if settings.context:
            yield from derived_columns(data, self.roles)

    def _sensor_columns(self, data: TimeTable, codes: np.ndarray, soft: float) -> Iterator[Column]:
        state = Choice(name="surface", values=self.classes, shares=(1.0,) * len(self.classes))
        for code, column in enumerate(state.columns(self.classes, codes, soft)):
            yield replace(column, flagged=code == 0)
        yield from self.sensor.columns(data, soft)

    def inputs(self, data: TimeTable, settings: InputSettings) -> Inputs:
        """Horizon 0 may see `fields` [B, W, D], `detection_context` [B, F0] and `site`.

        Forecasts may also see `current`, `context` [B, F] and `sensor` [B, W, D2], whose first columns are the
        soft label encoding of the surface state.
        """
        codes, numbers = self.codes(data), timeline.site_numbers(self, data)
        safe = data.without(*data.sensor_fields)
        fields = StepTable.of(self._weather_columns(safe, settings), codes.shape)
        sensor = StepTable.of(self._sensor_columns(data, codes, settings.soft_label), codes.shape)
        if settings.context:
            weights = neighbour_weights(self.neighbours, numbers)
            weather = Context.of(fields, weather_events(safe, self.roles), weights, data.step_s)
            surface = Context.of(sensor, state_events(codes, len(self.classes)), weights, data.step_s)
            stored = not isinstance(settings, StoreSettings) or settings.stores
            snow = list(Stores(safe, self.roles, weights).snow()) if stored else []
            slippery = list(Stores(data, self.roles, weights).slipperiness(codes)) if stored else []
            angle = 2 * np.float32(np.pi) * calendar(data.times)[0]
            clock = np.stack([np.sin(angle), np.cos(angle)], axis=1)

        def gather(index: np.ndarray) -> Arrays:
            steps, sites = np.divmod(index, len(numbers))
            context = detection = np.zeros((len(index), 0), np.float32)
            if settings.context:
                context = np.column_stack([surface.rows(steps, sites), *(level[steps, sites] for level in slippery)])
                levels = (level[steps, sites] for level in snow)
                detection = np.column_stack([weather.rows(steps, sites), *levels, clock[steps]])
            return {
                "fields": fields.windows(index, settings.window),
                "detection_context": detection,
                "site": numbers[sites],
                "sensor": sensor.windows(index, settings.window),
                "context": context,
                "current": codes[steps, sites].astype(np.int64),
            }

        return gather

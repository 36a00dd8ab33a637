"""The blocks that a surface model sees, and the records that they are gathered from. B samples, W steps."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.blocks import Arrays, Block, Inputs, InputSettings, longest_look_back, side_by_side
from roadstate.features.sharing import shared
from roadstate.features.weather import approaching, build_up, context
from roadstate.features.weather.fields import Column, state_columns
from roadstate.features.weather.physics import derived_columns
from roadstate.features.weather.record import Record
from roadstate.tasks.timeline import site_numbers

if TYPE_CHECKING:
    from roadstate.tasks.surface.task import SurfaceTask


@dataclass(frozen=True)
class SurfaceFeatures:
    """The weather is what any site can know. The sensor is what only a surface sensor can."""

    task: "SurfaceTask"
    settings: InputSettings

    def weather_columns(self) -> list[Column]:
        """Of the window `fields`."""
        columns = self.task.weather.columns(self.settings.soft_label)
        return columns + derived_columns(self.task.roles) if self.settings.context else columns

    def sensor_columns(self) -> list[Column]:
        """Of the window `sensor`. The first are the soft label encoding of the surface state."""
        soft = self.settings.soft_label
        return state_columns(self.task.classes, self.task.codes, soft) + self.task.sensor.columns(soft)

    def weather_blocks(self) -> list[Block[Record]]:
        """Of `detection_context`."""
        if not self.settings.context:
            return []
        schema = self.task.schema
        blocks = context.context_blocks(self.weather_columns(), context.WEATHER_EVENTS, schema)
        if self.settings.stores:
            blocks.append(build_up.lying_snow(schema))
        blocks.append(context.TIME_OF_DAY)
        if self.task.rings:
            blocks.append(approaching.approaching_weather(schema))
        return blocks

    def sensor_blocks(self) -> list[Block[Record]]:
        """Of `context`."""
        if not self.settings.context:
            return []
        schema = self.task.schema
        blocks = context.context_blocks(self.sensor_columns(), context.state_events(self.task.classes), schema)
        if self.settings.stores:
            blocks.append(build_up.recent_slipperiness(schema))
        if self.settings.stores and "grip" in schema.roles:
            blocks.append(build_up.lost_grip(schema))
        if self.task.rings:
            blocks.append(approaching.approaching_slipperiness(schema))
        return blocks

    def look_back(self) -> int:
        """The steps before t that can change an input."""
        return max(self.settings.window - 1, longest_look_back(self.weather_blocks() + self.sensor_blocks()))

    def _records(self, data: TimeTable) -> tuple[Record, Record]:
        """The second is the only one that holds the state or a field of the surface sensor."""
        without_sensor = data.without(*data.sensor_fields, *self.task.echoes)
        weather = self.task.record(without_sensor, self.weather_columns(), with_state=False)
        return weather, self.task.record(data, self.sensor_columns())

    def inputs(self, data: TimeTable) -> Inputs:
        """As `SurfaceTask.inputs` describes them."""
        columns_differ_by = (self.settings.soft_label, self.settings.context)
        weather, sensor = shared((self.task, data), columns_differ_by, lambda: self._records(data))
        weather_blocks = self.weather_blocks()
        sensor_blocks = self.sensor_blocks()
        numbers = site_numbers(self.task, data)
        window = self.settings.window

        def gather(cells: np.ndarray) -> Arrays:
            return {
                "fields": weather.table.windows(cells, window),
                "detection_context": side_by_side(weather_blocks, weather, cells),
                "site": numbers[data.grid.site_of(cells)],
                "sensor": sensor.table.windows(cells, window),
                "context": side_by_side(sensor_blocks, sensor, cells),
                "current": sensor.state().ravel()[cells].astype(np.int64),
            }

        return gather

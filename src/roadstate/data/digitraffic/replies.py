"""The service's addresses, and the parts of their replies that the collector reads."""

from typing import Any, Generic, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

P = TypeVar("P")

CAMERAS = "/api/weathercam/v1/stations"
WEATHER_STATIONS = "/api/weather/v2/stations"
SECTIONS = "/api/weather/v2/forecast-sections"
COUNTERS = "/api/tms/v1/stations"


class Reply(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class Geometry(Reply):
    coordinates: list[Any]
    """GeoJSON: a position (longitude, latitude and perhaps height), a line of them or a list of lines."""


class Feature(Reply, Generic[P]):
    id: str
    geometry: Geometry | None = None
    properties: P


class Features(Reply, Generic[P]):
    features: list[Feature[P]]


class View(Reply):
    id: str
    in_collection: bool = True


class Camera(Reply):
    name: str | None = None
    collection_status: str | None = None
    presets: list[View] = []


class Reading(Reply):
    id: int
    """The sensor's."""
    name: str | None = None
    """Only the latest readings have it."""
    measured_time: AwareDatetime
    value: float | None = None
    reliability: str | None = None


class Readings(Reply):
    """One station's latest readings, or its history."""

    id: str
    sensor_values: list[Reading] = []


class AllReadings(Reply):
    stations: list[Readings]

    def sensor_id(self, name: str) -> int | None:
        """The id under which histories list the sensor of this name."""
        return next((one.id for station in self.stations for one in station.sensor_values if one.name == name), None)


class Shot(Reply):
    last_modified: AwareDatetime
    image_url: str


class ViewHistory(Reply):
    id: str
    history: list[Shot] = []


class CameraHistory(Reply):
    presets: list[ViewHistory]


class Forecast(Reply):
    forecast_name: str
    road_temperature: float | None = None
    temperature: float | None = None
    wind_speed: float | None = None
    road_condition: str | None = None


class SectionForecasts(Reply):
    id: str
    data_updated_time: AwareDatetime | None = None
    forecasts: list[Forecast] = []


class AllForecasts(Reply):
    data_updated_time: AwareDatetime | None = None
    forecast_sections: list[SectionForecasts]

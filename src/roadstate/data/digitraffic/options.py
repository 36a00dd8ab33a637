"""What to collect, and how fast."""

from typing import Any

from pydantic import Field, HttpUrl, field_validator

from roadstate.settings import Settings


class Selection(Settings):
    """The cameras that a store follows."""

    stations: tuple[str, ...] = ()
    """Camera ids (C03558), for the camera's first view, or view ids (C0355802)."""
    area: tuple[float, float, float, float] | None = None
    """West, south, east and north, in degrees."""
    max_distance_km: float = Field(default=2.0, gt=0, le=50)
    """No sensor farther than this from a camera is paired with it."""

    @field_validator("stations", "area", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("area")
    @classmethod
    def _ordered(cls, area: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if area and not (area[0] < area[2] and area[1] < area[3]):
            raise ValueError("give west,south,east,north, such as 24.5,60.1,25.3,60.4")
        return area


class CollectOptions(Selection):
    """One run. What it leaves unsaid about the cameras, the store remembers from the run before."""

    hours: float = Field(default=24, gt=0, le=24)
    """How far back to catch up."""
    requests_per_minute: float = Field(default=60, gt=0)
    timeout_s: float = Field(default=30, gt=0)
    backoff_s: float = Field(default=4, ge=0)
    """The wait before a request's first retry. It doubles each time."""
    api_url: HttpUrl = HttpUrl("https://tie.digitraffic.fi")
    image_url: HttpUrl = HttpUrl("https://weathercam.digitraffic.fi")

    def selection(self, before: Selection) -> Selection:
        """The cameras of this run."""
        changes: dict[str, Any] = {}
        if self.stations or self.area:
            changes |= {"stations": self.stations, "area": self.area}
        if "max_distance_km" in self.model_fields_set:
            changes["max_distance_km"] = self.max_distance_km
        return before.model_copy(update=changes)

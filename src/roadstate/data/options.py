"""What a user can say about a file, and what a model remembers of the file that it was fitted on."""

import re
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from roadstate.data.readers.headers import MPH_IN
from roadstate.settings import Settings

SpeedUnit = Literal["mph", "kmh", "ms"]
TemperatureUnit = Literal["c", "f", "k", "tenths"]
DayOrder = Literal["dmy", "mdy"]
SurfaceCodes = Literal["ntcip", "j2735", "wmo", "eismoinfo"]
BareTimes = Literal["utc", "local"]
Stamps = Literal["start", "end"]
Repeats = Literal["combine", "last"]
CaseShape = Literal["row", "id", "file"]
_FREE_FLOW = re.compile(r"(\d+(?:\.\d*)?) ?(?:mph|(km/?h|kph))?", re.IGNORECASE)


class ReadOptions(Settings):
    """The flags for reading. Each is needed only where the file leaves the matter open."""

    task: Literal["series", "congestion", "surface", "stills"] | None = Field(
        default=None, description="The task, where the data leaves a doubt."
    )
    sites: Path | None = Field(
        default=None, description="A table of site and any of name, latitude, longitude, free_flow_mph (or _kmh)."
    )
    time_column: str | None = Field(default=None, description="The column that holds the time.")
    site_column: str | None = Field(
        default=None, description="The column that names the site, or two, as in road+direction."
    )
    lane_column: str | None = Field(default=None, description="The column that names a site's lanes or sensors.")
    speed_column: str | None = Field(default=None, description="The column that holds the speed.")
    label_column: str | None = Field(default=None, description="The column that holds the class or surface state.")
    frame_column: str | None = Field(default=None, description="The column that holds a camera frame's path.")
    unit: SpeedUnit | None = Field(default=None, description="The unit of speeds whose header gives none.")
    free_flow: str | None = Field(
        default=None, coerce_numbers_to_str=True, description="One free-flow speed for all sites: 65 (mph) or 90kmh."
    )
    temperature_unit: TemperatureUnit | None = Field(
        default=None, description="The unit of temperatures whose header gives none."
    )
    day_order: DayOrder | None = Field(default=None, description="Whether 01/02/2024 has the day or month first.")
    time_zone: str | None = Field(default=None, description="The sites' time zone, such as Europe/Helsinki.")
    bare_times: BareTimes | None = Field(default=None, description="Whether times with no offset are UTC or local.")
    stamps: Stamps | None = Field(default=None, description="Whether a time marks its interval's start or end.")
    start: str | None = Field(default=None, description="The time of the first row, for a matrix with no times.")
    weekdays_only: bool = Field(default=False, description="The rows from --start skip Saturdays and Sundays.")
    as_of: str | None = Field(default=None, description="The present time. Later readings are left out.")
    repeats: Repeats | None = Field(
        default=None, description="What becomes of different rows for one site and time: combine all, or keep the last."
    )
    step_min: float | None = Field(default=None, ge=1 / 60, le=1440, description="The grid's step in minutes.")
    zero_is_standstill: bool = Field(default=False, description="A speed of 0 is a standstill, not a missing reading.")
    class_map: Path | None = Field(default=None, description="A table of surface,class that extends the built-in one.")
    road_marks: Path | None = Field(
        default=None, description="A table of site,x,y: the corners of the road in each camera's view."
    )
    surface_codes: SurfaceCodes | None = Field(default=None, description="The scheme of numbered surface states.")
    sensor_fields: tuple[str, ...] = Field(
        default=(), description="Further fields from the surface sensor, which horizon 0 must not see."
    )
    discrete_fields: tuple[str, ...] = Field(default=(), description="Fields whose numbers are codes, not amounts.")
    ignore_columns: tuple[str, ...] = Field(default=(), description="Columns to leave out.")
    validation_from: str | None = Field(default=None, description="The date on which the validation span begins.")
    test_from: str | None = Field(default=None, description="The date on which the test span begins.")
    steps_per_day: int | None = Field(default=None, ge=1, description="How many values of a series make a day.")
    cases: CaseShape | None = Field(default=None, description="What makes one series: a row, an id or a file.")
    unlabelled: bool = Field(default=False, description="A table of series has no label in its first column.")
    decimal: Literal["point", "comma"] | None = Field(default=None, description="The decimal mark, for 1,234.")
    encoding: str | None = Field(default=None, description="The text encoding, if not Unicode or Windows-1252.")
    sheet: str | None = Field(default=None, description="The sheet of a workbook to read.")

    @field_validator("free_flow")
    @classmethod
    def _is_a_speed(cls, value: str | None) -> str | None:
        found = _FREE_FLOW.fullmatch(value or "65")
        if not found or not 1 <= float(found[1]) <= (240 if found[2] else 150):
            raise ValueError("give a road's speed, such as 65 for mph, or 90kmh")
        return value

    @property
    def free_flow_unit(self) -> str | None:
        """`kmh`, where `free_flow` says so."""
        return "kmh" if "k" in (self.free_flow or "").lower() else None

    @property
    def free_flow_mph(self) -> float | None:
        found = _FREE_FLOW.fullmatch(self.free_flow or "")
        return round(float(found[1]) / MPH_IN[self.free_flow_unit or "mph"], 9) if found else None


class Settled(Settings):
    """What one reading settled. A later file falls back on it where neither that file nor a flag says."""

    columns: dict[str, str] = Field(default_factory=dict)
    """The column that a flag gave each role."""
    ignore_columns: tuple[str, ...] = ()
    step_s: int | None = Field(default=None, ge=1)
    unit: SpeedUnit | None = None
    unit_from: Literal["file", "flag", "rule"] | None = None
    temperature_unit: TemperatureUnit | None = None
    day_order: DayOrder | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None
    time_zone: str | None = None
    bare_times: BareTimes | None = None
    stamps: Stamps | None = None
    repeats: Repeats | None = None
    cases: CaseShape | None = None
    zero_is_standstill: bool = False
    nominal_mph: float | None = None
    """The free-flow speed by which travel times became speeds, where no length was known."""
    padded_sites: tuple[str, ...] = ()
    """The ids with leading zeros, which a spreadsheet may strip from a later file."""
    class_map: dict[str, str] = Field(default_factory=dict)
    road_marks: dict[str, list[tuple[float, float]]] = Field(default_factory=dict)
    surface_codes: SurfaceCodes | None = None
    sensor_fields: tuple[str, ...] = ()
    discrete_fields: tuple[str, ...] = ()
    continuous_fields: tuple[str, ...] = ()
    steps_per_day: int | None = None
    classes: tuple[str, ...] = ()
    series_length: int | None = None
    value_columns: tuple[str, ...] = ()

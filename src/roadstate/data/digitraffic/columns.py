"""The columns of a stored table, and how the service's values become their cells.

Whatever measures the surface itself has a name that starts with `surface_`, which keeps it from the inputs
at horizon 0. Sensors are matched by id, since their names have changed over the years.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from roadstate.data.digitraffic.replies import Forecast, Reading

Cells = dict[str, str]

STEP = timedelta(minutes=20)
OPTICAL_SENSOR = "OPTISEN_ANTURIN_KELI1"
"""It has the codes of the two sensors in the road. Its id is not published, so it is found by this name."""
STATE_COLUMNS = ("surface_state", "surface_state_2", "surface_state_optical")
"""The label comes from the first of these that is sound."""
WEATHER = {
    1: "air_temp_c",
    3: "road_temp_c",
    7: "ground_temp_c",
    9: "dew_point_c",
    16: "wind_speed_ms",
    17: "wind_gust_ms",
    21: "humidity_pct",
    22: "precipitation",
    23: "precipitation_mm_h",
    25: "precipitation_type",
    26: "visibility_km",
    94: "snow_depth_cm",
    27: "surface_state",
    28: "surface_state_2",
    176: "surface_friction",
    177: "surface_water_mm",
    178: "surface_snow_mm",
    179: "surface_ice_mm",
}
TRAFFIC = {5116: "traffic_1_veh_h", 5119: "traffic_2_veh_h"}
LEADS = ("2h", "4h", "6h", "12h")
"""The forecast named 0h is an observation of the road, and is not stored."""

# Code 0 says that the sensor has a fault.
_STATES = {
    1: ("dry", "dry_wet"),
    2: ("moist", "dry_wet"),
    3: ("wet", "dry_wet"),
    4: ("wet_salty", "dry_wet"),
    5: ("frost", "snow_ice"),
    6: ("snow", "snow_ice"),
    7: ("ice", "snow_ice"),
    8: ("moist_salty", "dry_wet"),
    9: ("slushy", "slush"),
}
_STATE_NAMES = {code: name for code, (name, _) in _STATES.items()}
_STATE_CLASSES = dict(_STATES.values())
STATE_CODES = {code: state_class for code, (_, state_class) in _STATES.items()}
_AMOUNTS = (
    "no_precipitation",
    "weak",
    "moderate",
    "abundant",
    "light_snow",
    "moderate_snow",
    "abundant_snow",
)
_TYPES = {7: "no_precipitation", 9: "drizzle", 10: "rain", 11: "snow", 12: "sleet", 13: "sleet"}
WORDS = {
    "precipitation": dict(enumerate(_AMOUNTS)),
    "precipitation_type": dict.fromkeys(range(8, 18), "other_kind") | _TYPES | {18: "freezing", 19: "freezing"},
    **dict.fromkeys(STATE_COLUMNS, _STATE_NAMES),
}


def grid_point(time: datetime) -> datetime:
    """The 20-minute mark at or after `time`, so that a row holds nothing from after its own time."""
    time = time.astimezone(UTC)
    return time + (datetime(2000, 1, 1, tzinfo=UTC) - time) % STEP


def weather_columns(optical_sensor: int | None) -> dict[int, str]:
    """A weather station's columns, by sensor id."""
    return WEATHER if optical_sensor is None else WEATHER | {optical_sensor: "surface_state_optical"}


def reading_cells(readings: Iterable[Reading], columns: dict[int, str]) -> Cells:
    """Each sensor's last reading. It is blank where the station does not trust it."""
    cells: Cells = {}
    for reading in sorted(readings, key=lambda one: one.measured_time):
        if reading.id not in columns:
            continue
        value = None if reading.reliability in ("FAULTY", "SUSPICIOUS") else reading.value
        code = int(value) if value is not None and value.is_integer() else -1
        column = columns[reading.id]
        cells[column] = WORDS[column].get(code, "") if column in WORDS else _number(value)
    if states := [cells[column] for column in STATE_COLUMNS if cells.get(column)]:
        cells["surface"] = _STATE_CLASSES[states[0]]
    return cells


def forecast_cells(forecasts: Iterable[Forecast]) -> Cells:
    """A road section's forecast. Its surface state may start from the sensor's, hence that column's name."""
    cells: Cells = {}
    for forecast in forecasts:
        if (lead := forecast.forecast_name) in LEADS:
            state = (forecast.road_condition or "").lower().replace(" ", "_")
            cells |= {
                f"forecast_{lead}_air_temp_c": _number(forecast.temperature),
                f"forecast_{lead}_road_temp_c": _number(forecast.road_temperature),
                f"forecast_{lead}_wind_speed_ms": _number(forecast.wind_speed),
                f"surface_forecast_{lead}": state if state.isidentifier() and state != "not_known" else "",
            }
    return cells


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:g}"


def header() -> list[str]:
    """Every column, in the stored order."""
    forecasts = forecast_cells(Forecast.model_validate({"forecastName": lead}) for lead in LEADS)
    readings = [*WEATHER.values(), *TRAFFIC.values()]
    return ["site", "time", "surface", "frame", *readings, *forecasts, "surface_state_optical"]

"""What a column's name says: its role and its unit, however it is spelled."""

import re
import unicodedata
from functools import lru_cache

MPH_IN = {"mph": 1.0, "kmh": 1.609344, "ms": 0.44704}
"""One mile an hour in each unit."""
UNIT_NAMES = {"mph": "mph", "kmh": "km/h", "ms": "m/s"}

_PLACES = "site station sensor detector segment link camera location"
_ROLES = {
    "time": "time timestamp datetime date_time obtime measurement_tstamp tstamp ts date_and_time valid "
    "observation_time measured_time measurement_time observed_at recorded_at epoch unix_time",
    "date": "date day",
    "site": " ".join(f"{place}{end}" for end in ("_id", "", "_uid", "_code", "_no") for place in _PLACES.split())
    + " tmc_code tmc xd_id xd vds id",
    "speed": "speed avg_speed average_speed mean_speed speed_avg speed_mean traffic_speed velocity spd",
    "surface": "surface road_surface surface_state surface_status surface_condition road_condition "
    "road_state road_surface_condition road_surface_state pavement_condition ess_surface_status "
    "ntcip_surface_status ntcip_status ntcip_code ntcip surface_code",
    "frame": "frame image frame_path image_path image_file picture photo",
    "label": "label class target class_label",
    "text": "text description",
    "case": "case case_id id series_id sample_id",
    "name": "name site_name station_name sensor_name",
    "latitude": "latitude lat lat_wgs84 start_latitude",
    "longitude": "longitude lon long lng long_wgs84 lon_wgs84 start_longitude",
    "free_flow": "free_flow free_flow_speed reference_speed ffs",
    "unit": "unit units speed_unit",
}
ROLES = {role: tuple(names.replace("_", "").split()) for role, names in _ROLES.items()}
"""The names that each role goes by, the likeliest first, in the form that `stem` gives."""
KNOWN = frozenset(name for names in ROLES.values() for name in names)

_SPEED_UNITS = {
    "mph": r"mph|mi[/_]h|miles?[ _]per[ _]hour",
    "kmh": r"km[/_ ]?hr?|kph|kmph|km/t|km/u|km[ _]per[ _]h(?:our)?",
    "ms": r"m[/_]s|mps",
}
_SPEED_UNIT = re.compile(
    r"[\s_,(\[]*(?:in[ _])?(?:(?<![a-z])|(?<=speed))(?:{})(?![a-z])[)\]]?".format(
        "|".join(f"(?P<{unit}>{pattern})" for unit, pattern in _SPEED_UNITS.items())
    ),
    re.IGNORECASE,
)
_TEMPERATURE = re.compile(r"(^|_)(air|road|surface)?(temp|tmp|temperature|dew_?(point|pnt|pt))\d*(_|$)")
_DEGREES = re.compile(r"_(?:in_)?(?:deg(?:rees)?_?|o)?(c|f|k|celsius|fahrenheit|kelvin)$")


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """`Air Temp (°C)` as `air_temp_c`. Letters of any script stay."""
    text = unicodedata.normalize("NFKC", name).casefold()
    return "_".join("".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in text).split())


def speed_unit(text: str) -> str | None:
    """The unit of speed that a text names."""
    found = _SPEED_UNIT.search(text)
    return found.lastgroup if found else None


def without_speed_unit(name: str) -> str:
    """`A1 (km/h)` as `A1`."""
    return _SPEED_UNIT.sub("", name).strip() or name


@lru_cache(maxsize=4096)
def stem(name: str) -> str:
    """A name without case, punctuation, unit or remark: `Time Stamp (UTC)` as `timestamp`."""
    bare = re.sub(r"[(\[].*[)\]]", "", without_speed_unit(name))
    return re.sub("_(utc|gmt|local)$|^(utc|local)_", "", key(bare)).replace("_", "")


def field_name(name: str) -> tuple[str, str | None]:
    """A field's name in the data, and for a temperature its unit: `c`, `f`, `k`, or empty if unstated.

    Temperatures are converted, so that `Air temp (°F)` and `air_temp_c` are one field.
    """
    plain = key(re.sub("(?<=[a-z])(?=[A-Z])", "_", name))
    degrees = _DEGREES.search(plain)
    if _TEMPERATURE.search(plain) or (degrees and re.search("[°℃℉]|air|road|dew", name.lower())):
        return _DEGREES.sub("", plain) + "_c", degrees[1][0] if degrees else ""
    return plain, None

"""One spelling for a column's name, and the unit that the name states."""

import re
import unicodedata
from functools import lru_cache

MPH_IN = {"mph": 1.0, "kmh": 1.609344, "ms": 0.44704}
"""One mile an hour in each unit."""
UNIT_NAMES = {"mph": "mph", "kmh": "km/h", "ms": "m/s"}
KM_PER = {"km|kilomet(er|re)s?|km_?post": 1.0, "mi|miles?|mile_?post|post_?mile|pm": 1.609344}
KM_PER |= {"m|met(er|re)s?": 0.001, "ft|feet": 0.0003048}
SECONDS_PER = {"s|secs?|seconds?": 1.0, "mins?|minutes?": 60.0}

_SPEED_UNITS = {
    "mph": r"mph|mi(?:les?)?(?:[/_]|[ _]per[ _])h(?:r|our)?",
    "kmh": r"(?:km|kilomet(?:er|re)s?)(?:[/_ ]?|[ _]per[ _])h(?:r|our)?|kph|kmph|km/t|km/u|км/ч|公里/小?时",
    "ms": r"m[/_]s(?:ec)?|mps|(?<=speed_)ms",
}
_SPEED_UNIT = re.compile(
    r"[\s_,(\[]*(?:in[ _])?(?:(?<![a-z])|(?<=speed))(?:{})(?![a-z])[)\]]?".format(
        "|".join(f"(?P<{unit}>{pattern})" for unit, pattern in _SPEED_UNITS.items())
    ),
    re.IGNORECASE,
)
_TEMPERATURE = re.compile(r"(^|_)(air|road|surface)?(temp|tmp|temperature|dew_?(point|pnt|pt))\d*(_|$)")
_DEGREES = re.compile(r"_(?:in_)?(?:deg(?:rees)?_?|o)?(c|f|k|celsius|fahrenheit|kelvin)$")


@lru_cache(maxsize=2**16)
def key(name: str) -> str:
    """`Air Temp (°C)` as `air_temp_c`. Letters of any script stay."""
    text = unicodedata.normalize("NFKC", name).casefold()
    return "_".join("".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in text).split())


def words(name: str) -> str:
    """As `key`, and `airTemp` as `air_temp`."""
    return key(re.sub("(?<=[a-z])(?=[A-Z])", "_", name))


def says(name: str, pattern: str) -> bool:
    """Whether whole words of a name match a pattern."""
    return re.search(f"(^|_)({pattern})(_|$)", words(name)) is not None


def scale(name: str, units: dict[str, float]) -> float | None:
    """The size of the unit that a name states, by KM_PER or SECONDS_PER."""
    return next((size for pattern, size in units.items() if says(name, pattern)), None)


def speed_unit(text: str) -> str | None:
    """The unit of speed that a text names."""
    found = _SPEED_UNIT.search(text)
    return found.lastgroup if found else None


def without_speed_unit(name: str) -> str:
    """`A1 (km/h)` as `A1`."""
    return _SPEED_UNIT.sub("", name).strip() or name


@lru_cache(maxsize=2**16)
def stem(name: str) -> str:
    """A name without case, punctuation, unit or remark: `Time Stamp (UTC)` as `timestamp`."""
    bare = re.sub(r"[(\[].*[)\]]", "", without_speed_unit(name))
    return re.sub("_(utc|gmt|local)$|^(utc|local)_", "", key(bare)).replace("_", "")


def field_name(name: str) -> tuple[str, str | None]:
    """A field's name in the data, and for a temperature its unit: `c`, `f`, `k`, or empty if unstated.

    Temperatures are converted, so that `Air temp (°F)` and `air_temp_c` are one field.
    """
    plain = words(name)
    degrees = _DEGREES.search(plain)
    if _TEMPERATURE.search(plain) or (degrees and re.search("[°℃℉]|air|road|dew", name.lower())):
        return _DEGREES.sub("", plain) + "_c", degrees[1][0] if degrees else ""
    return plain, None

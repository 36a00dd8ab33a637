"""Which of the three classes each surface state belongs to. `--class-map` extends and overrides this table."""

from collections.abc import Mapping
from functools import lru_cache

from roadstate.data.readers.cells import is_blank
from roadstate.data.readers.headers import key

MISSING = "missing"

_STATES = {
    "dry_wet": (
        "dry_wet, dry, wet, moist, damp, bare, bare and dry, bare and wet, trace moisture, chemically wet, "
        "chemical wet, wet and salty, probably moist and salty, probably moist salty, moist and salty, "
        "absorption, dew, absorption at dew point, absorption at dewpoint, standing water, chemically moist, not dry, "
        "trocken, feucht, nass"
    ),
    "slush": "slush, slushy, sherbet, black sherbet, white sherbet, schneematsch",
    "snow_ice": (
        "snow_ice, snow, snowy, compacted snow, packed snow, snow covered, ice, icy, black ice, partly icy, "
        "frost, frosty, ice warning, ice watch, snow warning, snow watch, snow ice warning, snow ice watch, "
        "wet below freezing, rime, glaze, frost warning, frost watch, schnee, eis, reif, glätte, glatt"
    ),
    MISSING: "missing, other, error, no report, unknown, no data, fault, none, -99",
}
_CLASS_OF = {state: name for name, states in _STATES.items() for state in states.split(", ")}
_CODES = {
    "ntcip": (
        "1 other, 2 error, 3 dry, 4 trace moisture, 5 wet, 6 chemically wet, 7 ice warning, 8 ice watch, "
        "9 snow warning, 10 snow watch, 11 absorption, 12 dew, 13 frost, 14 absorption at dew point"
    ),
    "j2735": (
        "1 other, 2 error, 3 dry, 4 moist, 5 chemically moist, 6 wet, 7 chemically wet, 8 standing water, 9 frost, "
        "10 slush, 11 snow, 12 ice, 13 no report"
    ),
    "wmo": "0 dry, 1 moist, 2 wet, 3 rime, 4 snow, 5 ice, 6 glaze, 7 not dry, 15 missing",
    "eismoinfo": "0 dry, 1 moist, 2 wet, 3 snow, 4 ice, 5 slush",
}


@lru_cache(maxsize=4096)
def state_key(state: str) -> str:
    """One spelling for `Ice Watch`, `ice_watch` and `iceWatch`, and one for `3` and `3.0`."""
    try:
        return f"{float(state.replace(',', '.')):.15g}"
    except ValueError:
        return key(state).replace("_", "")


def code_table(scheme: str) -> dict[str, str]:
    """Each code of a scheme, and its class."""
    pairs = (entry.split(" ", 1) for entry in _CODES[scheme].split(", "))
    return {code: _CLASS_OF[state] for code, state in pairs}


def share_of_states(cells: list[str]) -> float:
    """The share of cells that name a state in words, among those that are not missing."""
    classes = {state_key(state): name for state, name in _CLASS_OF.items()}
    found = [classes.get(state_key(cell)) for cell in cells if not is_blank(cell)]
    known = [name for name in found if name != MISSING]
    return sum(map(bool, known)) / max(len(known), 1)


def holds_states(cells: list[str]) -> bool:
    """Whether a column's cells are states in words, a stray one aside."""
    return share_of_states(cells) > 0.9


def class_map(options: Mapping | None = None) -> dict[str, str]:
    """Each known state and its class, or `missing`. With `About.options`, the table that the data was read by."""
    options = options or {}
    table = _CLASS_OF | (code_table(options["surface_codes"]) if options.get("surface_codes") else {})
    own = options.get("class_map", {})
    replaced = set(map(state_key, own))
    return {state: name for state, name in table.items() if state_key(state) not in replaced} | own


def describe_class_map(options: Mapping | None = None) -> list[str]:
    """The table as a line for each class, for `inspect`."""
    table = class_map(options)
    return [f"{name}: {', '.join(state for state in table if table[state] == name)}" for name in _STATES]

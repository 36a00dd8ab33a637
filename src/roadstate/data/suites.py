"""What is expected of each kind of data, as bounds on the measures in `profile`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    """Bounds on one measure, and the fault that a value beyond them shows."""

    measure: str
    fault: str
    low: float | None = None
    high: float | None = None
    schema: bool = False
    """No model can be fitted on data with this fault."""


_ANY = (
    Check("misshapen_arrays", "Arrays whose shapes do not agree", high=0, schema=True),
    Check("readings", "No readings", low=1, schema=True),
)
_GAPS = Check("missing_pct", "Many gaps, as a percentage", high=20)
_TIME_TABLE = (
    *_ANY,
    _GAPS,
    Check("steps_off_grid", "Times that are not on an even grid", high=0, schema=True),
    Check("repeated_sites", "Site ids that occur twice", high=0, schema=True),
    Check("values_out_of_range", "Values that no sensor can give", high=0, schema=True),
    Check("site_missing_pct", "A site that is mostly silent, as a percentage", high=50),
    Check("hours_silent", "A dead site, in hours since its last reading", high=24),
)
_RARE_CLASS = Check("class_pct", "A rare class, as a percentage", low=1)

SUITES: dict[str, tuple[Check, ...]] = {
    "series": (
        *_ANY,
        _GAPS,
        Check("infinite_values", "Infinite values", high=0, schema=True),
        Check("flat_cases", "Cases that are constant or empty", high=0),
        Check("leaked_cases", "Test cases that are also training cases", high=0),
        Check("class_cases", "A class with few training cases", low=5),
        _RARE_CLASS,
    ),
    "stills": (
        *_ANY,
        Check("unusable_pct", "Many images that cannot be used, as a percentage", high=20),
        Check("class_cases", "A class with few images", low=5),
        _RARE_CLASS,
    ),
    "congestion": (
        *_TIME_TABLE,
        Check("hours_stuck", "A stuck sensor, in hours at one speed", high=12),
    ),
    "surface": (
        *_TIME_TABLE,
        Check("unknown_codes", "Codes that name no class, value or frame", high=0, schema=True),
        Check("hours_stuck", "A stuck sensor, in hours at one air or road temperature", high=24),
        Check("unlabelled_pct", "Many rows with no surface state, as a percentage", high=50),
        Check("field_missing_pct", "A field that is nearly empty, as a percentage", high=95),
        Check("absent_frames", "Frames whose files are absent", high=0),
        _RARE_CLASS,
    ),
}

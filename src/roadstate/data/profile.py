"""Data boiled down to what validation judges: a row for each subject, a column for each measure.

A subject is the whole set, a site, a field or a class. Great Expectations sees this small table and not the
readings, so that validation takes the same little memory and time on any data.
"""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from roadstate.data.ranges import range_of
from roadstate.data.types import SURFACE_CLASSES, Data, SeriesSet, StillSet, TimeTable

Measures = dict[str, float]
Profile = dict[str, Measures]

WHOLE = "the whole set"
CLOCK_CHANGES_S = (-3600, 0, 3600)


def profile(data: Data) -> Profile:
    """The measures by subject. Arrays that do not fit together allow no other measure."""
    count_misshapen, measure = PROFILERS[data.task]
    if misshapen := count_misshapen(data):
        return {WHOLE: {"misshapen_arrays": misshapen}}
    found = measure(data)
    found[WHOLE]["misshapen_arrays"] = 0
    return found


def _misshapen_series(data: SeriesSet) -> int:
    per_case = [part for part in (data.labels, data.test, data.texts) if part is not None]
    return (data.values.ndim != 3) + sum(len(part) != len(data.values) for part in per_case)


def _misshapen_table(data: TimeTable) -> int:
    arrays = [data.present, data.state, *data.numbers.values()]
    arrays += [category.codes for category in data.categories.values()]
    arrays += [] if data.frames is None else [data.frames]
    offsets = data.utc_offsets_s is not None and data.utc_offsets_s.shape != data.times.shape
    return offsets + sum(array.shape != data.grid.shape for array in arrays)


def _percent(part: float, whole: float) -> float:
    return round(100 * float(part) / max(whole, 1), 2)


def _classes(counts: dict[str, int]) -> Profile:
    total = sum(counts.values())
    return {
        f"class {name}": {"class_cases": count, "class_pct": _percent(count, total)} for name, count in counts.items()
    }


def _series(data: SeriesSet) -> Profile:
    known = ~np.isnan(data.values)
    # What follows a series' last value is padding, not a gap.
    inside = np.logical_or.accumulate(known[..., ::-1], axis=-1).sum()
    highest = np.fmax.reduce(data.values, axis=-1, initial=-np.inf)
    lowest = np.fmin.reduce(data.values, axis=-1, initial=np.inf)
    whole: Measures = {
        "readings": known.sum(),
        "infinite_values": np.isinf(data.values).sum(),
        "missing_pct": _percent(inside - known.sum(), inside),
        "flat_cases": (highest <= lowest).all(axis=1).sum(),
    }
    test = np.zeros(len(data.values), bool) if data.test is None else data.test
    if data.test is not None:
        trained = {hash(case.tobytes()) for case, held in zip(data.values, test, strict=True) if not held}
        whole["leaked_cases"] = sum(hash(data.values[row].tobytes()) in trained for row in np.flatnonzero(test))
    counts = dict.fromkeys(sorted(filter(None, data.labels or ())), 0)
    counts |= Counter(label for label, held in zip(data.labels or (), test, strict=False) if label and not held)
    return {WHOLE: whole, **_classes(counts)}


def _misshapen_stills(data: StillSet) -> int:
    per_image = (data.ids, data.labels, data.test, data.cameras, data.days, data.faults, data.layouts)
    return sum(len(part) != len(data) for part in per_image if part is not None)


def _stills(data: StillSet) -> Profile:
    whole: Measures = {"readings": len(data), "unusable_pct": _percent((data.faults != 0).sum(), len(data))}
    return {WHOLE: whole, **_classes(Counter(sorted(filter(None, data.labels or ()))))}


def _longest_run(values: np.ndarray) -> int:
    """The most readings in a row that are equal. A gap does not end a run."""
    known = values[~np.isnan(values)]
    return int(np.diff(np.flatnonzero(np.r_[True, known[1:] != known[:-1], True])).max()) if len(known) else 0


def _time_table(data: TimeTable, read: np.ndarray, varying: list[np.ndarray]) -> Profile:
    """`read` [T, S] marks the readings, and each of `varying` [T, S] should not stand still."""
    seconds = data.times.astype("datetime64[s]").astype(np.int64)
    if data.utc_offsets_s is None:
        off_grid = ~np.isin(np.diff(seconds) - data.step_s, CLOCK_CHANGES_S)
    else:
        off_grid = np.diff(seconds - data.utc_offsets_s) != data.step_s
    found: Profile = {
        WHOLE: {
            "readings": read.sum(),
            "steps_off_grid": off_grid.sum(),
            "repeated_sites": len(data.sites) - len({site.id for site in data.sites}),
            "missing_pct": _percent(read.size - read.sum(), read.size),
        }
    }
    hours = data.step_s / 3600
    for column, site in enumerate(data.sites):
        steps = np.flatnonzero(read[:, column])
        found[f"site {site.id}"] = {
            "site_missing_pct": _percent(len(read) - len(steps), len(read)),
            "hours_silent": round((len(read) - 1 - steps.max(initial=-1)) * hours, 1),
        }
        if varying:
            longest = max(_longest_run(values[:, column]) for values in varying)
            found[f"site {site.id}"]["hours_stuck"] = round(longest * hours, 1)
    return found


def _speeds(data: TimeTable) -> Profile:
    found = _time_table(data, ~np.isnan(data.speed_mph), [data.speed_mph])
    found[WHOLE]["values_out_of_range"] = _impossible("speed_mph", data.speed_mph)
    return found


def _surface(data: TimeTable) -> Profile:
    temperatures = [values for name, values in data.numbers.items() if _follows_the_weather(name)]
    found = _time_table(data, data.present, temperatures)
    coded = [(data.state, SURFACE_CLASSES), *((one.codes, one.names) for one in data.categories.values())]
    coded += [] if data.frames is None else [(data.frames, data.frame_paths)]
    rows = data.present.sum()
    found[WHOLE] |= {
        "unknown_codes": sum(((codes < -1) | (codes >= len(names))).sum() for codes, names in coded),
        "values_out_of_range": sum(_impossible(name, values) for name, values in data.numbers.items()),
        "unlabelled_pct": _percent((data.present & (data.state < 0)).sum(), rows),
    }
    if data.frame_paths:
        found[WHOLE]["absent_frames"] = sum(not Path(path).is_file() for path in data.frame_paths)
    filled = {name: (~np.isnan(values)).sum() for name, values in data.numbers.items()}
    filled |= {name: (category.codes >= 0).sum() for name, category in data.categories.items()}
    found |= {f"field {name}": {"field_missing_pct": _percent(rows - n, rows)} for name, n in filled.items()}
    counts = {name: int((data.state == code).sum()) for code, name in enumerate(SURFACE_CLASSES)}
    return found | _classes({name: count for name, count in counts.items() if count})


def _follows_the_weather(name: str) -> bool:
    """A temperature of the air or the road. One deep in the ground may rightly stand still for days."""
    name = name.lower()
    return "temp" in name and name.startswith(("air", "road"))


def _impossible(field: str, values: np.ndarray) -> int:
    bounds = range_of(field)
    return int((bounds.outside(values) if bounds else np.isinf(values)).sum())


PROFILERS: dict[str, tuple[Callable[[Any], int], Callable[[Any], Profile]]] = {
    "series": (_misshapen_series, _series),
    "stills": (_misshapen_stills, _stills),
    "congestion": (_misshapen_table, _speeds),
    "surface": (_misshapen_table, _surface),
}
"""For each kind of data: what counts its misshapen arrays, and what measures it."""

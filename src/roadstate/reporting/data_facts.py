"""Data in a few plain lines, for `inspect` and for the report of `fit`. Nothing here needs torch."""

from collections import Counter
from pathlib import Path

import numpy as np

from roadstate.data.grid_columns import time_text
from roadstate.data.readers.context import some
from roadstate.data.readers.headers import UNIT_NAMES
from roadstate.data.types import Data, SeriesSet, TimeTable, lengths
from roadstate.features.frames.files import open_frame
from roadstate.progress import progress

LISTED_CLASSES = 30


def duration(seconds: float) -> str:
    """A length of time, in the unit that suits it."""
    for unit, size, least in (("days", 86_400, 2), ("h", 3600, 2), ("min", 60, 1)):
        if seconds >= least * size:
            return f"{round(seconds / size, 1):,g} {unit}"
    return f"{seconds:g} s"


def class_balance(counts: dict[str, int]) -> list[str]:
    """A line for each class, with its count and its share. Empty where nothing is labelled."""
    total = sum(counts.values())
    lines = [f"{name}: {count:,} ({count / total:.1%})" for name, count in counts.items() if total]
    rest = len(lines) - LISTED_CLASSES
    return lines[:LISTED_CLASSES] + ([f"and {rest:,} more classes"] if rest > 0 else [])


def frame_notes(data: Data) -> tuple[str, ...]:
    """A sentence on any frames that are missing or corrupt. Each is decoded, at a small size."""
    if not isinstance(data, TimeTable) or data.task != "surface" or not data.frame_paths:
        return ()
    paths = data.frame_paths
    failed = [path for path in progress(paths, "checking frames", unit="frame") if open_frame(path, 1) is None]
    if not failed:
        return (f"All {len(paths):,} frames can be read.",)
    there = Counter(Path(path).is_file() for path in failed)
    return (
        f"Of {len(paths):,} frames, {there[False]:,} missing and {there[True]:,} corrupt count as missing steps: "
        f"{some((Path(path).name for path in failed), 3)}.",
    )


def _series(data: SeriesSet) -> dict[str, str]:
    cases, channels, _ = data.values.shape
    each = lengths(data.values)
    steps = " to ".join(f"{length:,}" for length in sorted({each.min(), each.max()}))
    inside = int(each.sum()) * channels
    gaps = inside - np.count_nonzero(~np.isnan(data.values))
    split = "" if data.test is None else f", of which {data.test.sum():,} are its own test cases"
    return {
        "Cases": f"{cases:,}{split}",
        "Shape": f"{channels:,} channel{'s' * (channels > 1)} × {steps} steps",
        "Gaps": f"{gaps:,} of {inside:,} values ({gaps / inside:.2%})" if gaps else "none",
    }


def _gaps(data: TimeTable) -> str:
    read = data.present
    if not (missing := read.size - np.count_nonzero(read)):
        return "none"
    longest = max(int(np.diff(np.flatnonzero(np.r_[True, column, True])).max()) - 1 for column in read.T)
    return (
        f"{missing:,} of {read.size:,} grid points have no reading ({missing / read.size:.2%}); "
        f"a site's longest gap is {duration(longest * data.step_s)}"
    )


def _units(data: TimeTable) -> str:
    settled = data.about.options
    if isinstance(data, TimeTable) and data.task == "surface":
        return "temperatures in °C" + ", converted from °F" * (settled.get("temperature_unit") == "f")
    unit = settled.get("unit", "mph")
    return (
        UNIT_NAMES[unit] + " (assumed)" * (settled.get("unit_from") == "rule") + ", converted to mph" * (unit != "mph")
    )


def _time_table(data: TimeTable) -> dict[str, str]:
    steps, placed = len(data.times), sum(None not in (site.latitude, site.longitude) for site in data.sites)
    facts = {
        "Units": _units(data),
        "Span": f"{time_text(data, 0)} to {time_text(data, -1)} ({duration(steps * data.step_s)})",
        "Step": f"{duration(data.step_s)}, {steps:,} in all",
        "Sites": f"{len(data.sites):,}, {placed:,} with coordinates: {some((site.id for site in data.sites), 5)}",
        "Gaps": _gaps(data),
    }
    if isinstance(data, TimeTable) and data.task == "surface":
        fields = {"Continuous": data.numbers.keys(), "Discrete": data.categories.keys()}
        facts |= {heading: ", ".join(names) for heading, names in fields.items()}
        facts["Hidden at 0 min"] = ", ".join(data.sensor_fields)
        facts["Frames"] = f"{len(data.frame_paths):,}" if data.frame_paths else "none"
    return facts


def data_facts(data: Data) -> dict[str, str]:
    """What was read, by heading."""
    about = data.about
    facts = {"Data": about.name + " (simulated)" * about.simulated, "Task": data.task, "Format": about.format}
    facts |= _series(data) if isinstance(data, SeriesSet) else _time_table(data)
    return {heading: fact for heading, fact in facts.items() if fact}

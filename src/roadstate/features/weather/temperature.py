"""What the road's temperature is forecast from. T steps, S sites.

Differences are given in the site's own unit, its recent swing. A model that was fitted in the dark of winter
then still holds when the spring sun moves the road by several times as much.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from roadstate.features.blocks import Block
from roadstate.features.weather.fading import Fading, bridged, mean_of_known, shifted
from roadstate.features.weather.record import Record, Schema, tabulated

BRIDGED_MIN = 40
"""A temperature that is missing is taken from up to so long before."""
ROAD_TRENDS_MIN = (20, 40, 60, 120, 180)
AIR_TRENDS_MIN = (20, 60, 180)
MEANS_H = (6.0, 24.0, 72.0)
SWING_H = 48.0
LEAST_SWING_C = 0.3
DAYS = 6
"""The usual change at a time of day is the mean of so many earlier days."""
SHARED = ("road over 20 min", "road over 60 min", "air over 60 min", "dew over 60 min", "road above air")
"""The differences that are also given for the neighbours and the whole network."""


def _fading(schema: Schema) -> Fading:
    return replace(schema.fading, reach=DAYS * schema.steps(24 * 60))


def look_back(schema: Schema, horizons_min: Sequence[int]) -> int:
    """The earlier days, a trend at their start, and a gap before that."""
    longest = max(*ROAD_TRENDS_MIN, *horizons_min)
    return _fading(schema).reach + schema.steps(longest) + schema.steps(BRIDGED_MIN)


def temperature_now(record: Record, role: str) -> np.ndarray:
    """[T, S]: the latest reading, if it is recent."""
    return bridged(record.reading(role), record.schema.steps(BRIDGED_MIN))


def swing(record: Record) -> np.ndarray:
    """[T, S] in °C: how far the road has lately moved in an hour."""
    road = temperature_now(record, "road")
    change = np.abs(road - shifted(road, record.schema.steps(60)))
    return LEAST_SWING_C + _fading(record.schema).mean(change, SWING_H).clip(min=0)


def _on_earlier_days(values: np.ndarray, schema: Schema, ahead: int = 0) -> list[np.ndarray]:
    """The values at this time of day, yesterday first. Each reads `ahead` steps on, so a day must be that far back."""
    day = schema.steps(24 * 60)
    days = [shifted(values, day * back) for back in range(1, DAYS + 1) if day * back >= ahead]
    return days or [np.full_like(values, np.nan)]


def _network_mean(values: np.ndarray) -> np.ndarray:
    count = (~np.isnan(values)).sum(axis=1, keepdims=True)
    return np.nansum(values, axis=1, keepdims=True) / np.maximum(count, 1)


def _recent_differences(record: Record) -> Iterator[tuple[str, np.ndarray]]:
    schema = record.schema
    road = temperature_now(record, "road")
    air = temperature_now(record, "air")
    dew = temperature_now(record, "dew")
    yield "road above air", road - air
    yield "road above dew", road - dew
    yield "air above dew", air - dew
    for minutes in ROAD_TRENDS_MIN:
        yield f"road over {minutes} min", road - shifted(road, schema.steps(minutes))
    for minutes in AIR_TRENDS_MIN:
        yield f"air over {minutes} min", air - shifted(air, schema.steps(minutes))
    yield "dew over 60 min", dew - shifted(dew, schema.steps(60))


def _differences(record: Record, horizons_min: Sequence[int]) -> Iterator[tuple[str, np.ndarray]]:
    """Each is [T, S] in °C, with its name."""
    schema = record.schema
    fading = _fading(schema)
    for name, difference in _recent_differences(record):
        yield name, difference
        if name in SHARED:
            yield f"{name}, nearby", record.rings["nearest"].mean_or_own(difference)
            yield f"{name}, whole network", _network_mean(difference)
    road = temperature_now(record, "road")
    air = temperature_now(record, "air")
    for hours in MEANS_H:
        yield f"road above its mean over {hours:g} h", road - fading.mean(road, hours)
    yield "air above its mean over 24 h", air - fading.mean(air, 24)
    yield "road above yesterday's", road - shifted(road, schema.steps(24 * 60))
    yield "road above air, usually", mean_of_known(_on_earlier_days(road - air, schema))
    for name, lead in (("neighbours", road - record.rings["nearest"].mean_or_own(road)), ("air", road - air)):
        yield f"road above {name}, less its mean", lead - fading.mean(lead, 24)
    for minutes in (-180, -60, *horizons_min):
        steps = schema.steps(abs(minutes)) * int(np.sign(minutes))
        changes = _on_earlier_days(shifted(road, -steps) - road, schema, steps)
        usual = mean_of_known(changes)
        yield f"change to {minutes:+} min, yesterday", changes[0]
        yield f"change to {minutes:+} min, usually", usual
        yield f"change to {minutes:+} min, usually, whole network", _network_mean(usual)


def _features(record: Record, horizons_min: Sequence[int]) -> Iterator[tuple[str, np.ndarray]]:
    unit = swing(record)
    for name, difference in _differences(record, horizons_min):
        yield name, np.nan_to_num(difference / unit / 2).clip(-8, 8)
    road = temperature_now(record, "road")
    yield "swing", np.log(unit)
    yield "road temperature", np.nan_to_num(np.tanh(road / 8))
    yield "yesterday is known", ~np.isnan(shifted(road, record.schema.steps(24 * 60)))
    yield "precipitation, nearby", np.nan_to_num(record.rings["nearest"].mean_or_own(record.precipitation()))


def temperature_block(schema: Schema, horizons_min: Sequence[int]) -> Block[Record]:
    """For these horizons, which all lie after 0."""
    names = [name for name, _ in _features(Record.blank(schema), horizons_min)]

    def features(record: Record) -> Iterator[np.ndarray]:
        return (values for _, values in _features(record, horizons_min))

    return tabulated(names, look_back(schema, horizons_min), features)

"""Weather that is on its way: what falls, and how the roads turn, at the sites around and upwind. T steps, S sites."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from roadstate.features.blocks import Block
from roadstate.features.weather.build_up import grip_fading, grip_lost, log_level
from roadstate.features.weather.fading import shifted
from roadstate.features.weather.neighbours import AROUND, find_alike, find_upwind
from roadstate.features.weather.record import Record, Schema, tabulated

RINGS = ("nearest", "around", "upwind")
UPWIND_LEAD_MIN = 80
"""A site is upwind of another if it tends to have that one's weather so long before."""


def find_rings(record: Record) -> dict[str, np.ndarray]:
    """The members of the rings `around` and `upwind`, from the training span."""
    schema = record.schema
    air = record.reading("air" if "air" in schema.roles else "road")
    dew = record.reading("dew")
    hour = schema.steps(60)
    falling = np.fmax(np.tanh(record.precipitation()), record.snowing())
    signals = [air - shifted(air, hour), dew - shifted(dew, hour), falling, record.snowing()]
    departure = air - schema.fading.mean(air, 6)
    return {
        "around": find_alike(departure[..., None], AROUND),
        "upwind": find_upwind(signals, schema.steps(UPWIND_LEAD_MIN)),
    }


def _over_rings(
    names: Sequence[str], schema: Schema, signals: Callable[[Record], Iterator[np.ndarray]]
) -> Block[Record]:
    """Each signal's mean over each ring, stretched near 0, where the first sign lies."""

    def means(record: Record) -> Iterator[np.ndarray]:
        for signal in signals(record):
            for ring in RINGS:
                mean = record.rings[ring].mean(signal)
                yield np.sign(mean) * log_level(np.abs(mean), 0.05)

    return tabulated((f"{name}, ring {ring}" for name in names for ring in RINGS), schema.reach, means)


def approaching_weather(schema: Schema) -> Block[Record]:
    """Precipitation and snow in each ring. It needs no surface sensor."""

    def signals(record: Record) -> Iterator[np.ndarray]:
        amount = record.precipitation()
        recent = schema.fading.mean(amount, 1)
        yield amount
        yield recent
        yield recent - schema.fading.mean(amount, 4)
        yield record.snowing()
        yield schema.fading.mean(record.snowing(), 1)

    names = ("precipitation", "precipitation over 1 h", "trend of precipitation", "snowing", "snowing over 1 h")
    return _over_rings(names, schema, signals)


def approaching_slipperiness(schema: Schema) -> Block[Record]:
    """Slippery roads and lost grip in each ring."""

    def signals(record: Record) -> Iterator[np.ndarray]:
        slippery = record.slippery()
        yield slippery
        yield slippery - schema.fading.mean(slippery, 2)
        lost = log_level(grip_lost(record), 0.01)
        lost[np.isnan(record.reading("grip"))] = np.nan
        yield lost
        yield lost - grip_fading(schema).mean(lost, 1)

    return _over_rings(("slippery", "trend of slippery", "lost grip", "trend of lost grip"), schema, signals)

"""Forecasts made from what was measured later, to learn from where nobody kept the real ones. T steps, S sites.

Meteorologists call this perfect prognosis. The neighbours' later readings stand for the weather of the region, and
are blurred to the error of a short-range forecast. A score that rests on them is an upper bound.
"""

from dataclasses import replace

import numpy as np

from roadstate.data.forecasts.channels import channel_name, forecast_channels
from roadstate.data.types import TimeTable
from roadstate.features.weather.fading import Fading, mean_of_known, shifted
from roadstate.features.weather.record import Record
from roadstate.features.weather.temperature import temperature_now

TEMPERATURE_ERROR_C, TEMPERATURE_ERROR_H = 1.2, 12.0
"""The standard deviation of a temperature's error, and the hours over which that error changes."""
TIMING_ERROR_H, TIMING_CHANGE_H = 1.0, 6.0
"""By how much precipitation comes early or late."""
AMOUNT_ERROR, AMOUNT_CHANGE_H = 0.7, 3.0
"""Of the logarithm of the amount: a factor of two."""


def _wandering(record: Record, hours: float, random: np.random.Generator) -> np.ndarray:
    """[T, S]: standard normal noise that changes over so many hours."""
    keep = np.exp(-record.schema.fading.step_h / hours)
    noise = random.standard_normal(record.data.grid.shape, np.float32)
    noise[1:] *= np.sqrt(1 - keep**2)
    return Fading(record.schema.fading.step_h, len(noise)).sum(noise, hours).astype(np.float32)


def _temperatures(
    record: Record, role: str, hours: int, error: float, random: np.random.Generator
) -> dict[str, np.ndarray]:
    region = record.rings["nearest"]
    now = temperature_now(record, role)
    level = region.mean_or_own(now)
    wrong = error * TEMPERATURE_ERROR_C * _wandering(record, TEMPERATURE_ERROR_H, random)
    channels = {channel_name(role, 0): level + wrong}
    for lead_h in range(1, hours + 1):
        ahead = -record.schema.steps(60 * lead_h)
        change = region.mean_or_own(shifted(now, ahead) - now)
        channels[channel_name(role, lead_h)] = level + change + shifted(wrong, ahead)
    return channels


def _precipitation(record: Record, hours: int, error: float, random: np.random.Generator) -> dict[str, np.ndarray]:
    grid = record.data.grid
    hour = record.schema.steps(60)
    rate = record.rings["nearest"].mean_or_own(record.reading("precipitation"))
    late = np.rint(error * TIMING_ERROR_H * hour * _wandering(record, TIMING_CHANGE_H, random)).astype(np.int64)
    steps = (np.arange(grid.steps)[:, None] - late).clip(0, grid.steps - 1)
    rate = np.take_along_axis(rate, steps, axis=0)
    rate *= np.exp(error * AMOUNT_ERROR * _wandering(record, AMOUNT_CHANGE_H, random))
    in_last_hour = mean_of_known([shifted(rate, back) for back in range(hour)])
    return {
        channel_name("precipitation", lead_h): shifted(in_last_hour, -record.schema.steps(60 * lead_h))
        for lead_h in range(hours + 1)
    }


def with_hindsight(record: Record, hours: int, error: float, seed: int) -> TimeTable:
    """The table with such forecasts for the coming hours, in place of any real ones.

    At an `error` of 1 they are blurred as the constants above say, and at 0 not at all.
    """
    random = np.random.default_rng(seed)
    channels = _temperatures(record, "air", hours, error, random)
    channels |= _temperatures(record, "dew", hours, error, random)
    channels |= _precipitation(record, hours, error, random)
    data = record.data.without(*forecast_channels(record.data.numbers))
    return replace(data, numbers=data.numbers | channels)

"""What builds up on a road and drains away: snow, recent slipperiness and lost grip. T steps, S sites.

Each is a level that only earlier steps can fill. The model sees its logarithm, since the first trace tells the most.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from roadstate.features.blocks import Block
from roadstate.features.weather.fading import Fading
from roadstate.features.weather.physics import ground_temperature
from roadstate.features.weather.record import Record, Schema, tabulated

SNOW_H = (2.0, 8.0, 40.0)
"""The hours over which traffic and ploughs take snow away, at three guesses."""
SLIPPERY_H = (0.5, 2.0, 8.0, 24.0)
LOST_GRIP_H = (0.1, 1.5, 6.0)
TREND_H = (0.3, 1.0)
USUAL_GRIP_H = 200.0
SNOW_BELOW_C = 1.5
SNOWFALL_ROLES = ("precipitation", "kind")


def log_level(level: np.ndarray, trace: float) -> np.ndarray:
    """0 where there is nothing, or nothing is known."""
    return np.log1p(np.nan_to_num(level) / np.float32(trace)) / 2


def _snowfall(record: Record, role: str) -> np.ndarray:
    """By the kind of precipitation, or by the amount in the cold. A site with no gauge takes its neighbours'."""
    fall = record.snowing() if role == "kind" else record.precipitation()
    fall = np.where(np.isnan(fall), record.rings["nearest"].mean(fall), fall)
    if role == "kind":
        return fall
    air = record.reading("air" if "air" in record.schema.roles else "road")
    return fall * (air < SNOW_BELOW_C)


def lying_snow(schema: Schema) -> Block[Record]:
    """Snow that has fallen and not yet melted, here and next door. It needs no surface sensor."""
    roles = [role for role in SNOWFALL_ROLES if role in schema.roles]

    def levels(record: Record) -> Iterator[np.ndarray]:
        melting = np.nan_to_num(ground_temperature(record.data, schema.roles)).clip(0, 5)
        for role in roles:
            inflow = _snowfall(record, role) * schema.fading.step_h
            for hours in SNOW_H:
                level = schema.fading.level(inflow, 1 / hours + melting)
                yield log_level(level, 0.05)
                yield log_level(record.rings["nearest"].mean(level), 0.05)

    names = [
        f"lying snow by {role}, over {hours:g} h, {place}"
        for role in roles
        for hours in SNOW_H
        for place in ("here", "nearby")
    ]
    return tabulated(names, schema.reach, levels)


def recent_slipperiness(schema: Schema) -> Block[Record]:
    """How much of late the road has been slippery, here and next door."""

    def levels(record: Record) -> Iterator[np.ndarray]:
        here = record.slippery()
        for share in (here, record.rings["nearest"].mean(here)):
            for hours in SLIPPERY_H:
                yield log_level(schema.fading.mean(share, hours), 0.01)

    names = [f"slippery over {hours:g} h, {place}" for place in ("here", "nearby") for hours in SLIPPERY_H]
    return tabulated(names, schema.reach, levels)


def grip_fading(schema: Schema) -> Fading:
    """For means of `grip_lost`, which itself takes the rest of the reach."""
    return replace(schema.fading, reach=schema.reach // 4 + 1)


def grip_lost(record: Record) -> np.ndarray:
    """[T, S]: the share by which the grip is below its recent value on the clear road, or NaN."""
    grip = record.reading("grip")
    schema = record.schema
    fading = replace(schema.fading, reach=schema.reach - grip_fading(schema).reach + 1)
    usual = fading.mean(np.where(record.state() == 0, grip, np.nan), USUAL_GRIP_H)
    return (1 - grip / np.where(usual > 1e-6, usual, np.nan)).clip(0, 1)


def lost_grip(schema: Schema) -> Block[Record]:
    """How far the grip is below that of the clear road, and its trend."""
    fading = grip_fading(schema)

    def levels(record: Record) -> Iterator[np.ndarray]:
        lost = grip_lost(record)
        for hours in LOST_GRIP_H:
            yield log_level(fading.mean(lost, hours), 0.01)
        yield log_level(record.rings["nearest"].mean(lost), 0.01)
        yield np.nan_to_num(3 * lost)
        for hours in TREND_H:
            yield np.nan_to_num(np.tanh(30 * (lost - fading.mean(lost, hours))))

    names = [
        *(f"lost grip over {hours:g} h" for hours in LOST_GRIP_H),
        "lost grip, nearby",
        "lost grip",
        *(f"trend of lost grip over {hours:g} h" for hours in TREND_H),
    ]
    return tabulated(names, schema.reach, levels)

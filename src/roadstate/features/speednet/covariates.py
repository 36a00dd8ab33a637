"""The other channels of a speed table, such as flow, occupancy, weather and incidents, as inputs of a fitted model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from roadstate.data.types import SPEED, TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.speednet.record import Record
from roadstate.records import Array

LAGS = 12
BLOCKS = ((0, 1), (1, 3), (3, 6), (6, 12))
"""Ranges of lags that are averaged."""
FARTHEST = 5
"""In standard deviations."""
MOST_VALUES = 8
"""A category's commonest values get an input each."""
FITTED_STEPS = 4000
DETECTOR_CHANNELS = {"flow", "occupancy"}


@dataclass(frozen=True)
class Covariate:
    """A number, or one value of a category, with its mean and standard deviation at each site."""

    channel: str
    value: str | None
    mean: Array
    deviation: Array

    @classmethod
    def fit(cls, data: TimeTable, record: Record, channel: str, value: str | None) -> Self | None:
        """From the training span. None if the channel never varies there."""
        rows = np.unique(np.linspace(0, len(record.speeds) - 1, FITTED_STEPS).astype(np.int64))
        values = np.ma.masked_invalid(_values(data, record, rows, channel, value))
        if not values.count() or values.min() == values.max():
            return None
        # The floor keeps a rare event in bounds at a site that never had one.
        deviation = np.maximum(values.std(axis=0).filled(0), values.std() / 4)
        return cls(channel, value, values.mean(axis=0).filled(values.mean()), deviation)


def _values(data: TimeTable, record: Record, rows: np.ndarray, channel: str, value: str | None) -> np.ndarray:
    if value is None:
        return record.pick(data.numbers[channel], rows)
    category = data.categories[channel]
    code = category.names.index(value) if value in category.names else len(category.names)
    return (record.pick(category.codes, rows) == code).astype(np.float32)


def fit_covariates(data: TimeTable, record: Record) -> tuple[Covariate, ...]:
    """Every channel that varies in the training span, which `record` holds."""
    wanted: list[tuple[str, str | None]] = [(name, None) for name in data.numbers if name != SPEED]
    for name, category in data.categories.items():
        codes = category.codes[: len(record.speeds)]
        counts = np.bincount(codes[codes >= 0], minlength=len(category.names))
        wanted += [(name, category.names[code]) for code in np.argsort(-counts, kind="stable")[:MOST_VALUES]]
    fitted = (Covariate.fit(data, record, channel, value) for channel, value in wanted)
    return tuple(covariate for covariate in fitted if covariate)


def has_speeds_alone(covariates: tuple[Covariate, ...], data: TimeTable) -> bool:
    """The model read nothing but the detectors' own counts beside their speeds, and this feed has only the speeds."""
    channels = {one.channel for one in covariates}
    return bool(channels) and channels <= DETECTOR_CHANNELS and {*data.numbers, *data.categories} == {SPEED}


def check_covariates(covariates: tuple[Covariate, ...], data: TimeTable) -> None:
    """Refuse a table that lacks a channel which the model reads."""
    held: Mapping[bool, Mapping[str, object]] = {True: data.numbers, False: data.categories}
    absent = sorted({one.channel for one in covariates if one.channel not in held[one.value is None]})
    if absent:
        raise RoadstateError(
            f"The model was fitted with {', '.join(absent)}, which {data.about.name} lacks. "
            "Add it, or fit again with --set covariates=false, or use the model `pretrained`."
        )


def covariate_features(count: int) -> int:
    """The features of so many covariates."""
    return count * (len(BLOCKS) + 1)


def gather_covariates(
    covariates: tuple[Covariate, ...], data: TimeTable, record: Record, now: np.ndarray, sites: np.ndarray
) -> np.ndarray:
    """[features, n, S]: standard scores over the last units, and whether the last is missing.

    `sites` are the model's numbers for the record's columns.
    """
    rows = now - np.arange(LAGS)[:, None] * record.stride
    features = []
    for covariate in covariates:
        values = _values(data, record, rows, covariate.channel, covariate.value)
        seen = np.isfinite(values)
        scores = np.where(seen, (values - covariate.mean[sites]) / covariate.deviation[sites], 0)
        scores = scores.clip(-FARTHEST, FARTHEST)
        features += [scores[start:stop].sum(0) / np.maximum(seen[start:stop].sum(0), 1) for start, stop in BLOCKS]
        features.append(~seen[0])
    return np.stack(features, dtype=np.float32)

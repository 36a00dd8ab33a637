"""What builds up on a road and drains away: snow, recent slipperiness and lost grip. T steps, S sites.

Each is a level that only earlier steps can fill. The model sees its logarithm, since the first trace tells the most.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from roadstate.data.types import TimeTable
from roadstate.features.blocks import InputSettings
from roadstate.features.weather.fields import readings
from roadstate.features.weather.physics import FROZEN, ground_temperature

SNOW_H = (2.0, 8.0, 40.0)
"""The hours over which traffic and ploughs take snow away, at three guesses."""
SLIPPERY_H = (0.5, 2.0, 8.0, 24.0)
LOST_GRIP_H = (0.1, 1.5, 6.0)
TREND_H = (0.3, 1.0)
USUAL_GRIP_H = 200.0
SNOW_BELOW_C = 1.5


class StoreSettings(InputSettings):
    """A model without this setting gets the stores with the rest of its context."""

    stores: bool = True
    """The context holds the lying snow, the recent slipperiness and the lost grip."""


def accumulate(inflow: np.ndarray, keep: np.ndarray | float) -> np.ndarray:
    """[T, S]: level[t] = keep[t] × level[t − 1] + inflow[t]."""
    level, kept = inflow.astype(np.float32), np.broadcast_to(np.asarray(keep, np.float32), inflow.shape)
    for now, before, share in zip(level[1:], level, kept[1:], strict=False):
        now += share * before
    return level


def _logarithm(level: np.ndarray, trace: float) -> np.ndarray:
    return (np.log1p(np.nan_to_num(level) / np.float32(trace)) / 2).astype(np.float16)


@dataclass(frozen=True)
class Stores:
    """Each method yields [T, S] columns that are 0 where nothing is known. A field that has no role gives none."""

    data: TimeTable
    roles: dict[str, str]
    weights: sparse.csr_array
    """[S, S], of each site's neighbours."""

    @property
    def _hours(self) -> float:
        return self.data.step_s / 3600

    def _nearby(self, values: np.ndarray) -> np.ndarray:
        known = (values == values).astype(np.float32)
        return (self.weights @ np.nan_to_num(values).T / (self.weights @ known.T + np.float32(0.1))).T

    def _fading_mean(self, values: np.ndarray, hours: float) -> np.ndarray:
        keep = np.exp(-self._hours / hours)
        return accumulate(np.nan_to_num(values), keep) / (accumulate(values == values, keep) + np.float32(0.01))

    def _snowfalls(self) -> Iterator[np.ndarray]:
        """By the amount that falls in the cold, and by its kind. A site with no gauge takes its neighbours'."""
        if "precipitation" in self.roles:
            amount = np.log1p(5 * np.maximum(readings(self.data, self.roles["precipitation"]), 0))
            air = readings(self.data, self.roles.get("air") or self.roles.get("road"))
            yield np.where(np.isnan(amount), self._nearby(amount), amount) * (air < SNOW_BELOW_C)
        if "kind" in self.roles:
            snows = np.full(self.data.present.shape, np.nan, np.float32)
            if kind := self.data.categories.get(self.roles["kind"]):
                frozen = [bool(re.search(FROZEN, name.lower())) for name in kind.names]
                snows = np.array([*frozen, np.nan], np.float32)[kind.codes]
            yield np.where(np.isnan(snows), self._nearby(snows), snows)

    def snow(self) -> Iterator[np.ndarray]:
        """Snow that has fallen and not yet melted, here and next door. It needs no surface sensor."""
        melting = np.nan_to_num(ground_temperature(self.data, self.roles)).clip(0, 5)
        for fall in self._snowfalls():
            for hours in SNOW_H:
                level = accumulate(fall * self._hours, np.exp(-self._hours * (1 / hours + melting)))
                yield from (_logarithm(level, 0.05), _logarithm(self._nearby(level), 0.05))

    def slipperiness(self, codes: np.ndarray) -> Iterator[np.ndarray]:
        """How much of late the road has been slippery, and how far its grip is below that of the clear road."""
        slippery = np.where(codes >= 0, codes > 0, np.float32(np.nan))
        for share in (slippery, self._nearby(slippery)):
            yield from (_logarithm(self._fading_mean(share, hours), 0.01) for hours in SLIPPERY_H)
        if "grip" in self.roles:
            grip = readings(self.data, self.roles["grip"])
            usual = self._fading_mean(np.where(codes == 0, grip, np.nan), USUAL_GRIP_H)
            lost = (1 - grip / np.where(usual > 0, usual, np.nan)).clip(0, 1)
            yield from (_logarithm(self._fading_mean(lost, hours), 0.01) for hours in LOST_GRIP_H)
            yield _logarithm(self._nearby(lost), 0.01)
            yield np.nan_to_num(3 * lost).astype(np.float16)
            for hours in TREND_H:
                yield np.nan_to_num(np.tanh(30 * (lost - self._fading_mean(lost, hours)))).astype(np.float16)

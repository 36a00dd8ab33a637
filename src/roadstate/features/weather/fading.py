"""Sums and means that fade with time, and end at a stated reach. T steps, S sites.

The reach makes an answer the same whether it is worked out from the whole record or from its last days.
"""

from dataclasses import dataclass

import numpy as np

UNSEEN = 0.01
"""The weight of a reading of 0 in every mean, which thereby is 0 where nothing has been read."""


def shifted(values: np.ndarray, steps: int) -> np.ndarray:
    """Each step's value from so many steps before, or after if `steps` is negative. NaN beyond the ends."""
    result = np.full(values.shape, np.nan, np.result_type(values, np.float32))
    kept = max(len(values) - abs(steps), 0)
    if steps >= 0:
        result[len(values) - kept :] = values[:kept]
    else:
        result[:kept] = values[len(values) - kept :]
    return result


def bridged(values: np.ndarray, steps: int) -> np.ndarray:
    """A gap keeps the last reading for so many steps."""
    for _ in range(steps):
        values = np.where(np.isnan(values), shifted(values, 1), values)
    return values


def mean_of_known(parts: list[np.ndarray]) -> np.ndarray:
    """The mean of the parts that are not NaN, or NaN."""
    total = sum(np.nan_to_num(part) for part in parts)
    count = sum((~np.isnan(part)).astype(np.float32) for part in parts)
    return total / np.where(count > 0, count, np.float32(np.nan))


@dataclass(frozen=True)
class Fading:
    """A reading weighs exp(-age / hours), and nothing once it is `reach` steps old."""

    step_h: float
    reach: int

    def sum(self, values: np.ndarray, hours: float) -> np.ndarray:
        """Along the first axis. In double precision, so that what is past the reach cancels cleanly."""
        from scipy.signal import lfilter

        keep = np.exp(-self.step_h / hours)
        inflow = values.astype(np.float64)
        inflow[self.reach :] -= keep**self.reach * inflow[: -self.reach]
        return lfilter([1], [1, -keep], inflow, axis=0)

    def mean(self, values: np.ndarray, hours: float, *, pooled: bool = False) -> np.ndarray:
        """[T, S]: of the values that are not NaN. `pooled` gives [T, 1], over all sites."""
        known = ~np.isnan(values)
        filled = np.where(known, values, 0)
        if pooled:
            known = known.sum(axis=1, keepdims=True)
            filled = filled.sum(axis=1, keepdims=True, dtype=np.float64)
        return (self.sum(filled, hours) / (self.sum(known, hours) + UNSEEN)).astype(np.float32)

    def level(self, inflow: np.ndarray, drain: np.ndarray) -> np.ndarray:
        """[T, S]: a sum that fades at a changing rate. `drain` is the share that it loses in an hour."""
        decay = self.step_h * drain.astype(np.float64)
        lost = decay.cumsum(axis=0)
        level = inflow.astype(np.float64)
        level[self.reach :] -= np.exp(lost[: -self.reach] - lost[self.reach :]) * level[: -self.reach]
        keep = np.exp(-decay)
        for step in range(1, len(level)):
            level[step] += keep[step] * level[step - 1]
        return level.clip(min=0).astype(np.float32)

    def hours_since(self, happened: np.ndarray, most: float) -> np.ndarray:
        """[T, S]: since each site's last event, and `most` where that is longer ago."""
        steps = np.arange(len(happened), dtype=np.float32)[:, None]
        last = np.maximum.accumulate(np.where(happened, steps, -np.inf), axis=0)
        return np.minimum((steps - last) * self.step_h, most)

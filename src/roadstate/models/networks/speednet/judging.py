"""What the validation span decides: how far to move from the pretrained weights, and how wide the interval is."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.speednet.record import DAY_S, Record
from roadstate.models.networks.speednet.distribution import LOWER, UPPER
from roadstate.models.networks.speednet.forecasting import Piece, Roads, known_pieces
from roadstate.models.networks.speednet.network import LEVELS, MEDIAN, Weights

CELLS = 120_000
BLOCK_S = 3 * 3600
"""Errors are taken as independent only between blocks of this length."""
SHARES = (0.25, 0.5, 0.75, 1.0)
FULL_TRUST_DAYS = 10
"""A shorter training span has not shown every kind of day, and moves the weights less."""
DRIFT = 0.04
STEADY_DAYS = 84
"""Validation follows right after training, and so flatters a fit that has only learned the season. A full move must
gain up to DRIFT of the error more, the further the training span falls short of STEADY_DAYS."""
HALF_TRUST_DAYS = 1.5
"""So long a validation span moves the interval's width halfway to the one that it suggests."""


def blend(start: Weights, tuned: Weights, share: float) -> dict[str, np.ndarray]:
    """The weights `share` of the way from `start` to `tuned`. Those that `start` lacks begin at 0."""
    return {name: (1 - share) * start.get(name, 0) + share * weight for name, weight in tuned.items()}


@dataclass(frozen=True)
class Validation:
    """A sample of the validation span, ready for any weights."""

    pieces: list[Piece]
    truths: list[np.ndarray]
    """[H, n, S] for each piece."""
    record: Record
    days: float

    @classmethod
    def of(cls, roads: Roads, data: TimeTable, record: Record, rows: np.ndarray, ahead: np.ndarray) -> Self:
        """The record ends with the validation span, whose steps are `rows`."""
        count = min(math.ceil(CELLS * 3 / max(len(ahead), 3) / record.sites), len(rows))
        chosen = np.sort(np.random.default_rng(0).permutation(rows)[: max(count, 24)])
        pieces = list(known_pieces(roads, data, record, chosen, ahead))
        truths = [record.of(piece.columns).readings(piece.now + ahead[:, None]) for piece in pieces]
        return cls(pieces, truths, record, len(rows) * record.step_s / DAY_S)

    def _errors(self, weights: Weights) -> list[np.ndarray]:
        """[LEVELS, H, n, S] for each piece: the truth less the quantile."""
        return [truth - piece.quantiles(weights) for piece, truth in zip(self.pieces, self.truths, strict=True)]

    def scores(self, weights: Weights) -> dict[str, float]:
        """The mean pinball loss and the median's mean absolute error, in mph."""
        errors = np.hstack([part.reshape(len(LEVELS), -1) for part in self._errors(weights)])
        errors = errors[:, ~np.isnan(errors[0])]
        pinball = errors * (LEVELS[:, None] - (errors < 0))
        return {"validation_loss": float(2 * pinball.mean()), "validation_mae": float(np.abs(errors[MEDIAN]).mean())}

    def _block_errors(self, weights: Weights) -> np.ndarray:
        blocks = np.concatenate([piece.now for piece in self.pieces]) * self.record.step_s // BLOCK_S
        sums = np.concatenate([np.nansum(np.abs(part[MEDIAN]), axis=(0, 2)) for part in self._errors(weights)])
        return np.bincount(np.unique(blocks, return_inverse=True)[1], sums)

    def best_share(self, start: Weights, tuned: Weights, training_days: float) -> float:
        """The share of `blend` with the best gain in error, less its standard error and the drift; or 0."""
        before = self._block_errors(start)
        drift = DRIFT * max(1 - training_days / STEADY_DAYS, 0) * before.mean()
        assured = {0.0: 0.0}
        for share in np.array(SHARES) * min(training_days / FULL_TRUST_DAYS, 1) if len(before) > 1 else ():
            gains = before - self._block_errors(blend(start, tuned, float(share)))
            assured[float(share)] = gains.mean() - gains.std(ddof=1) / len(gains) ** 0.5 - drift * share**2
        return max(assured, key=assured.__getitem__)

    def widths(self, weights: Weights) -> np.ndarray:
        """[H]: the factor on each quantile's distance from the median that makes the interval cover 80%."""
        errors = np.concatenate([part.reshape(*part.shape[:2], -1) for part in self._errors(weights)], axis=2)
        edge = np.where(errors[MEDIAN] > 0, errors[UPPER], errors[LOWER])
        needed = np.ma.masked_invalid(errors[MEDIAN] / (errors[MEDIAN] - edge))
        coverage = LEVELS[UPPER] - LEVELS[LOWER]
        found = [np.quantile(row.compressed(), coverage) if row.count() else 1 for row in needed]
        return (np.clip(found, 0.5, 2) ** (self.days / (self.days + HALF_TRUST_DAYS))).astype(np.float32)

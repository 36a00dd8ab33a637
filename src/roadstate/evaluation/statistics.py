"""Confidence intervals, paired tests and ranks. R resamples, G blocks, K classes.

A resample draws whole blocks, which are days or cases, and seeds. All models get the same draws, so that
their differences are paired.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy import sparse, stats

from roadstate.evaluation.summary import HorizonSummary
from roadstate.tasks.samples import Groups
from roadstate.tasks.scores import MEASURES, measures

RESAMPLES = 1000
LEVEL = 0.95
FEWEST_BLOCKS = 6
"""With fewer, a bootstrap cannot tell."""
MOST_BLOCKS = 400
Standing = Literal["ahead", "tie", "behind"]


@lru_cache(maxsize=16)
def _draws(count: int, of: Literal["blocks", "seeds"]) -> np.ndarray:
    """[count, R]: how often each is drawn."""
    random = np.random.default_rng([count, of == "seeds"])
    return np.ascontiguousarray(random.multinomial(count, np.full(count, 1 / count), RESAMPLES).T)


@dataclass(frozen=True)
class Estimate:
    """A figure, and what it comes to in each resample."""

    mean: float
    resampled: np.ndarray
    """[R]; NaN where there is only one block to draw."""
    spread: float | None = None
    """The standard deviation over seeds, if there are several."""

    @property
    def interval(self) -> tuple[float, float]:
        """The percentile interval at LEVEL."""
        low, high = np.quantile(self.resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        return float(low), float(high)

    @property
    def verdict(self) -> Standing:
        """Of a difference: a tie unless its whole interval is on one side of 0."""
        low, high = self.interval
        return "ahead" if low > 0 else "behind" if high < 0 else "tie"

    @property
    def p_value(self) -> float:
        """Of a difference: two-sided, from the share of resamples on the other side of 0."""
        rarer = min((~(self.resampled > 0)).sum(), (~(self.resampled < 0)).sum())
        return min(2 * (int(rarer) + 1) / (len(self.resampled) + 1), 1.0)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.mean - other.mean, self.resampled - other.resampled)


def _resample(blocks: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int) -> np.ndarray:
    """[R, width]: the sum of the values in each column, for each resample of their blocks."""
    names, rows = np.unique(blocks, return_inverse=True)
    sums = (sparse.csr_array((values, (columns, rows)), shape=(width, len(names))) @ _draws(len(names), "blocks")).T
    return sums if len(names) > 1 else np.full(sums.shape, np.nan)


def estimate_measures(seeds: Sequence[HorizonSummary]) -> dict[str, Estimate]:
    """Each of MEASURES, as the mean over the runs of one model on one test set."""
    classes, each = len(seeds[0].confusion), []
    for run in seeds:
        blocks, cells, counts = run.blocks.T
        each.append(measures(_resample(blocks, cells, counts, classes**2).reshape(-1, classes, classes)))
    estimates = {}
    for name in MEASURES:
        values = [run.row[name] for run in seeds]
        resampled = (np.stack([run[name] for run in each]) * _draws(len(seeds), "seeds")).sum(axis=0) / len(seeds)
        spread = float(np.std(values, ddof=1)) if len(seeds) > 1 else None
        estimates[name] = Estimate(float(np.mean(values)), resampled, spread)
    return estimates


def estimate_counts(counts: np.ndarray, measure: str) -> Estimate:
    """A measure of one run, from its confusion matrices by block: [G, K, K], or [G, H, K, K] for a mean over H."""
    counts = counts[counts.reshape(len(counts), -1).any(axis=1)]
    resampled = measures(np.tensordot(_draws(len(counts), "blocks").T, counts, 1))[measure]
    resampled = resampled.reshape(RESAMPLES, -1).mean(axis=1)
    whole = float(measures(counts.sum(axis=0))[measure].mean())
    return Estimate(whole, resampled if len(counts) > 1 else np.full(RESAMPLES, np.nan))


def fewer_blocks(blocks: Groups) -> Groups:
    """Blocks dealt at random into at most MOST_BLOCKS, so that each can hold a whole confusion matrix."""
    if blocks.count <= MOST_BLOCKS:
        return blocks
    dealt = np.random.default_rng(0).permutation(blocks.count) % MOST_BLOCKS
    return Groups(dealt[blocks.numbers], MOST_BLOCKS, blocks.unit)


def estimate_mean(values: np.ndarray, blocks: np.ndarray) -> Estimate:
    """The mean of a value [N] for each sample, whose blocks are [N]."""
    first = np.zeros(len(values), np.int64)
    total, count = (_resample(blocks, first, part, 1)[:, 0] for part in (values.astype(float), np.ones(len(values))))
    return Estimate(float(values.mean()), total / count)


@dataclass(frozen=True)
class Ranking:
    """Models over data sets, as in Demšar 2006."""

    ranks: dict[str, float]
    """Mean ranks, best first; 1 is the best possible."""
    critical_difference: float
    """Nemenyi's: mean ranks that are nearer than this do not differ at LEVEL."""
    p_value: float
    """Friedman's, for no difference among them all."""

    def cliques(self) -> list[tuple[int, int]]:
        """The first and last place of each largest group that does not differ."""
        ranks, groups = list(self.ranks.values()), [(0, 0)]
        for first, rank in enumerate(ranks):
            last = sum(other - rank < self.critical_difference for other in ranks) - 1
            if last > max(first, groups[-1][1]):
                groups.append((first, last))
        return groups[1:]


def rank_models(scores: dict[str, list[float]]) -> Ranking:
    """From the scores of three or more models, each on the same data sets."""
    table = np.array(list(scores.values()))
    models, datasets = table.shape
    ranks = stats.rankdata(-table, axis=0).mean(axis=1)
    critical = stats.studentized_range.ppf(LEVEL, models, np.inf) * np.sqrt(models * (models + 1) / (12 * datasets))
    p_value = stats.friedmanchisquare(*table).pvalue if np.ptp(table, axis=0).any() else 1.0
    ordered = sorted(zip(scores, ranks.tolist(), strict=True), key=lambda pair: pair[1])
    return Ranking(dict(ordered), float(critical), float(p_value))

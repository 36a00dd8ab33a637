"""A model against each baseline at each horizon, with a paired interval for its gain."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from roadstate.evaluation import slices
from roadstate.evaluation.baselines import Baselines
from roadstate.evaluation.scoring import FALSE_ALARM_RATE, Scored
from roadstate.evaluation.statistics import FEWEST_BLOCKS, estimate_counts, estimate_mean, fewer_blocks
from roadstate.tasks.samples import Groups
from roadstate.tasks.scores import measures

AHEAD, LEVEL, FAR_WORSE, BEHIND, UNKNOWN = "ahead", "level", "perhaps far behind", "behind", "not known"
MAE = "MAE"
MEASURE_NAMES = {"macro_f1": "macro-F1", "macro_recall": "macro recall"}
FAR = 0.1
"""A loss of this share of the baseline's score is too large to be called level."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The model and one baseline, by one measure at one horizon."""

    column: int
    minutes: int | None
    baseline: Scored
    baseline_name: str
    measure: str
    ours: float
    theirs: float
    interval: tuple[float, float] | None
    """Of the gain. None where the test part is too small for one, or has one class."""

    @property
    def gain(self) -> float:
        """Above 0 where the model is the better."""
        return self.theirs - self.ours if self.measure == MAE else self.ours - self.theirs

    @property
    def digits(self) -> int:
        """The decimals to show."""
        return 2 if self.measure == MAE else 3

    @property
    def outcome(self) -> str:
        """Where the model stands. A loss that is not proven, but may well be large, is never called level."""
        low, high = self.interval or (self.gain, np.inf)
        if high < 0:
            return BEHIND
        if self.gain < 0 and low < -FAR * self.theirs:
            return FAR_WORSE
        if self.interval is None:
            return UNKNOWN
        return AHEAD if low > 0 else LEVEL

    def interval_text(self) -> str | None:
        """The interval, for a table."""
        return " to ".join(f"{end:+.3f}" for end in self.interval) if self.interval else None


def _interval(ours: np.ndarray, theirs: np.ndarray, measure: str) -> tuple[float, float] | None:
    """Of the gain in a measure. There is none from a few blocks, or from samples that are all of one class."""
    if ours.any(axis=(1, 2)).sum() < FEWEST_BLOCKS or ours.any(axis=(0, 2)).sum() < 2:
        return None
    return (estimate_counts(ours, measure) - estimate_counts(theirs, measure)).interval


def warns_of_onsets(scored: Scored, column: int, blocks: Groups) -> bool:
    """Among clear sites, those that turn are warned more often than those that do not."""
    if scored.current is None or not scored.model.task.horizons_min[column]:
        return False
    labels = scored.samples.labels[:, column]
    clear = (scored.current == 0) & (labels >= 0)
    warned = scored.model.calibration.warns(scored.probabilities, FALSE_ALARM_RATE)[clear, column]
    cells = 4 * blocks.numbers[clear] + 2 * (labels[clear] > 0)
    ours, silent = (np.bincount(cells + said, minlength=4 * blocks.count).reshape(-1, 2, 2) for said in (warned, 0))
    interval = _interval(ours, silent, "macro_recall")
    return interval is not None and interval[0] > 0


def _by_class(scored: Scored, column: int, rivals: dict[str, Scored], blocks: Groups) -> Iterator[Comparison]:
    minutes = scored.model.task.horizons[column]
    # Against one fixed class a coin would gain in macro-F1. In macro recall no blind guess does.
    measure = "macro_f1" if minutes else "macro_recall"
    ours = slices.by_group(scored, column, blocks)
    for name, baseline in rivals.items():
        theirs = slices.by_group(baseline, column, blocks)
        yield Comparison(
            column=column,
            minutes=minutes,
            baseline=baseline,
            baseline_name=name,
            measure=MEASURE_NAMES[measure],
            ours=float(measures(ours.sum(axis=0))[measure]),
            theirs=float(measures(theirs.sum(axis=0))[measure]),
            interval=_interval(ours, theirs, measure),
        )


def _by_value(scored: Scored, column: int, rivals: dict[str, Scored]) -> Iterator[Comparison]:
    values = scored.values
    if values is None or values.quantiles is None or not values.is_scored(column).any():
        return
    ours = values.errors(column)
    blocks = scored.model.task.blocks(scored.data, values.index[values.is_scored(column)], FEWEST_BLOCKS)
    for name, baseline in rivals.items():
        assert baseline.values is not None
        theirs = baseline.values.errors(column)
        yield Comparison(
            column=column,
            minutes=scored.model.task.horizons[column],
            baseline=baseline,
            baseline_name=name,
            measure=MAE,
            ours=float(ours.mean(dtype=float)),
            theirs=float(theirs.mean(dtype=float)),
            interval=estimate_mean(theirs - ours, blocks.numbers).interval if blocks.count >= FEWEST_BLOCKS else None,
        )


def compare(scored: Scored, against: Baselines, training_counts: np.ndarray) -> tuple[tuple[Comparison, ...], Groups]:
    """By class and then by value, at each horizon; and the blocks that the bootstrap drew."""
    blocks = fewer_blocks(scored.model.task.blocks(scored.data, scored.samples.index, FEWEST_BLOCKS))
    comparisons: list[Comparison] = []
    for column, minutes in scored.horizons.items():
        rivals = against.at(minutes)
        if not minutes:
            commonest = np.broadcast_to(training_counts[column].argmax(), scored.predicted.shape)
            rivals = {"the commonest class": replace(scored, predicted=commonest)} | rivals
        comparisons += _by_class(scored, column, rivals, blocks)
    for column, minutes in scored.horizons.items():
        comparisons += _by_value(scored, column, against.at(minutes))
    return tuple(comparisons), blocks

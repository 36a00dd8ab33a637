"""Is a model worth using? Its held-out result against a baseline's, with the uncertainty of the difference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from roadstate.evaluation import slices
from roadstate.evaluation.scoring import FALSE_ALARM_RATE, Scored
from roadstate.evaluation.statistics import FEWEST_BLOCKS, estimate_counts, fewer_blocks
from roadstate.tasks.samples import Groups
from roadstate.tasks.scores import measures

AHEAD, LEVEL, BEHIND, UNKNOWN = "ahead", "level", "behind", "not known"
MEASURE_NAMES = {"macro_f1": "macro-F1", "macro_recall": "macro recall"}


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The model and its baseline at one horizon."""

    column: int
    minutes: int | None
    baseline: Scored
    baseline_name: str
    measure: str
    ours: float
    theirs: float
    interval: tuple[float, float] | None
    """Of the gain. None where the test part is too small for one, or has one class."""
    warns: bool
    """Its warnings of onsets beat chance."""

    @property
    def outcome(self) -> str:
        """Where the model stands."""
        if self.interval is None:
            return UNKNOWN
        return AHEAD if self.interval[0] > 0 else BEHIND if self.interval[1] < 0 else LEVEL

    def interval_text(self) -> str | None:
        """The interval, for a table."""
        return "{:+.3f} to {:+.3f}".format(*self.interval) if self.interval else None


@dataclass(frozen=True)
class Verdict:
    """The report's first sentences, and what they rest on."""

    headline: str
    reason: str
    method: str
    comparisons: tuple[Comparison, ...]

    def __str__(self) -> str:
        return f"{self.headline} {self.reason}"


def _interval(ours: np.ndarray, theirs: np.ndarray, measure: str) -> tuple[float, float] | None:
    """Of the gain in a measure. There is none from a few blocks, or from samples that are all of one class."""
    if ours.any(axis=(1, 2)).sum() < FEWEST_BLOCKS or ours.any(axis=(0, 2)).sum() < 2:
        return None
    return (estimate_counts(ours, measure) - estimate_counts(theirs, measure)).interval


def _warns(scored: Scored, column: int, blocks: Groups) -> bool:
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


def _compare(scored: Scored, column: int, commonest: int, blocks: Groups) -> Comparison:
    minutes = scored.horizons[column]
    # Against one fixed class a coin would gain in macro-F1. In macro recall no blind guess does.
    name, measure = ("persistence", "macro_f1") if minutes else ("the commonest class", "macro_recall")
    guess = scored.current[:, None] if minutes and scored.current is not None else commonest
    baseline = replace(scored, predicted=np.broadcast_to(guess, scored.predicted.shape))
    ours, theirs = (slices.by_group(one, column, blocks) for one in (scored, baseline))
    return Comparison(
        column=column,
        minutes=minutes,
        baseline=baseline,
        baseline_name=name,
        measure=MEASURE_NAMES[measure],
        ours=float(measures(ours.sum(axis=0))[measure]),
        theirs=float(measures(theirs.sum(axis=0))[measure]),
        interval=_interval(ours, theirs, measure),
        warns=_warns(scored, column, blocks),
    )


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _at(comparisons: Sequence[Comparison]) -> str:
    return "" if comparisons[0].minutes is None else f" at {_listed([str(one.minutes) for one in comparisons])} min"


def _headline(comparisons: Sequence[Comparison]) -> str:
    if ahead := [one for one in comparisons if one.outcome == AHEAD]:
        return "Worth using." if len(ahead) == len(comparisons) else f"Worth using{_at(ahead)} only."
    if any(one.warns for one in comparisons):
        return "Worth using for its warnings only."
    return "Not worth using." if all(one.outcome == BEHIND for one in comparisons) else "Not shown to be worth using."


def _reason(comparisons: Sequence[Comparison]) -> str:
    verbs = {
        AHEAD: "beats",
        LEVEL: "is within chance of",
        BEHIND: "is worse than",
        UNKNOWN: "has too few samples or classes to be judged against",
    }
    groups: dict[str, list[Comparison]] = {}
    for one in comparisons:
        groups.setdefault(f"{verbs[one.outcome]} {one.baseline_name}", []).append(one)
    clauses = []
    for claim, ones in groups.items():
        pairs = ", ".join(f"{one.ours:.3f} against {one.theirs:.3f}" for one in ones)
        clauses.append(f"{claim}{_at(ones)} ({ones[0].measure} {pairs})")
    warning = [one for one in comparisons if one.warns]
    warns = f" Its warnings of onsets beat chance{_at(warning)}." if warning else ""
    return f"On held-out data the model {_listed(clauses)}.{warns}"


def judge(scored: Scored, training_counts: np.ndarray) -> Verdict:
    """Forecasts are held against persistence; series and horizon 0 against the commonest of the classes [H, K]."""
    blocks = fewer_blocks(scored.model.task.blocks(scored.data, scored.samples.index, FEWEST_BLOCKS))
    comparisons = tuple(
        _compare(scored, column, training_counts[column].argmax(), blocks) for column in scored.horizons
    )
    method = f"The interval is that of a paired bootstrap over {blocks.unit}. The model is level where it includes 0."
    if rule := scored.model.predictor.rule:
        return Verdict("A baseline.", f"This model is {scored.model.name}: {rule}.", method, comparisons)
    return Verdict(_headline(comparisons), _reason(comparisons), method, comparisons)

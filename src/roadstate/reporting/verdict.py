"""Is a model worth using? Its held-out result against the baselines', with the uncertainty of the difference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roadstate.evaluation.baselines import Baselines, baselines
from roadstate.evaluation.comparisons import (
    AHEAD,
    BEHIND,
    FAR_WORSE,
    LEVEL,
    MAE,
    UNKNOWN,
    Comparison,
    compare,
    warns_of_onsets,
)
from roadstate.evaluation.scoring import Scored
from roadstate.reporting.views.base import views_of

VERBS = {
    AHEAD: "beats",
    LEVEL: "is within chance of",
    FAR_WORSE: "may be far worse than",
    BEHIND: "is worse than",
    UNKNOWN: "has too few samples or classes to be judged against",
}
Horizons = Sequence[int | None]


@dataclass(frozen=True)
class Verdict:
    """The report's first sentences, and what they rest on."""

    headline: str
    reason: str
    method: str
    comparisons: tuple[Comparison, ...]

    def __str__(self) -> str:
        return f"{self.headline} {self.reason}"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _at(horizons: Horizons) -> str:
    return "" if horizons[0] is None else f" at {_listed([str(minutes) for minutes in horizons])} min"


def _horizons(comparisons: Sequence[Comparison]) -> list[int | None]:
    return list(dict.fromkeys(one.minutes for one in comparisons))


def _ahead_of_all(comparisons: Sequence[Comparison]) -> list[int | None]:
    """The horizons at which the model beats every baseline."""
    others = {one.minutes for one in comparisons if one.outcome != AHEAD}
    return [minutes for minutes in _horizons(comparisons) if minutes not in others]


def _headline(classes: Sequence[Comparison], values: Sequence[Comparison], warned: Horizons, value_name: str) -> str:
    ahead = _ahead_of_all(classes)
    by_value = [minutes for minutes in _ahead_of_all(values) if minutes not in ahead]
    if ahead == _horizons(classes):
        return "Worth using."
    if ahead and by_value:
        return f"Worth using{_at(ahead)}, and{_at(by_value)} for its {value_name} only."
    if ahead:
        return f"Worth using{_at(ahead)} only."
    uses = [f"its {value_name}{'' if by_value == _horizons(values) else _at(by_value)}"] if by_value else []
    uses += ["its warnings"] if warned else []
    if uses:
        return f"Worth using for {_listed(uses)} only."
    is_behind = {one.minutes for one in classes if one.outcome == BEHIND} == set(_horizons(classes))
    return "Not worth using." if is_behind else "Not shown to be worth using."


def _claims(comparisons: Sequence[Comparison]) -> str:
    groups: dict[str, list[Comparison]] = {}
    for one in comparisons:
        groups.setdefault(f"{VERBS[one.outcome]} {one.baseline_name}", []).append(one)
    clauses = []
    for claim, ones in groups.items():
        by_measure: dict[str, list[str]] = {}
        for one in ones:
            by_measure.setdefault(one.measure, []).append(
                f"{one.ours:.{one.digits}f} against {one.theirs:.{one.digits}f}"
            )
        figures = "; ".join(f"{measure} {', '.join(pairs)}" for measure, pairs in by_measure.items())
        clauses.append(f"{claim}{_at(_horizons(ones))} ({figures})")
    return _listed(clauses)


def judge(scored: Scored, training_counts: np.ndarray, against: Baselines | None = None) -> Verdict:
    """A model must beat every baseline. Series and horizon 0 have the commonest of the training classes [H, K]."""
    comparisons, blocks = compare(scored, against or baselines(scored), training_counts)
    method = f"The interval is that of a paired bootstrap over {blocks.unit}. The model is level where it includes 0."
    if rule := scored.model.predictor.rule:
        return Verdict("A baseline.", f"This model is {scored.model.name}: {rule}.", method, comparisons)
    classes = [one for one in comparisons if one.measure != MAE]
    values = [one for one in comparisons if one.measure == MAE]
    warned = [minutes for column, minutes in scored.horizons.items() if warns_of_onsets(scored, column, blocks)]
    value_name = views_of(scored.model.task).value_name
    reason = f"On held-out data the model {_claims(classes)}."
    reason += f" In its {value_name} it {_claims(values)}." if values else ""
    reason += f" Its warnings of onsets beat chance{_at(warned)}." if warned else ""
    return Verdict(_headline(classes, values, warned, value_name), reason, method, comparisons)

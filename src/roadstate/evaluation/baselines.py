"""What persistence and `usual` answer for the very forecasts on which a model was scored. M cells, H horizons."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, cast

import numpy as np

from roadstate.evaluation.scoring import RESULT_KEYS, Scored
from roadstate.features.usual_week import UsualWeek
from roadstate.tasks.scores import MEASURES, VALUE_MEASURES
from roadstate.tasks.timed import TimeTask

PERSISTENCE, USUAL = "persistence", "usual"
COMPARED = (*MEASURES, *VALUE_MEASURES, "onset_ap")
EVALUATION_KEYS = (*RESULT_KEYS, *VALUE_MEASURES, "onset_ap", "against")
LEARNS_AS_IT_GOES = (
    "Some sites have no readings from before the scored span, so there `usual` learns as the days pass, from earlier "
    "days only, and is persistence until it has one. --test-from leaves it a history."
)


@dataclass(frozen=True)
class Baselines:
    """Each baseline's answers in the place of the model's, by name. Cases have none."""

    scored: dict[str, Scored]
    notes: tuple[str, ...] = ()

    def at(self, minutes: int | None) -> dict[str, Scored]:
        """Those that answer at a horizon. Horizon 0 is for sites with no state that could persist."""
        return {name: scored for name, scored in self.scored.items() if minutes or name != PERSISTENCE}


def _persistence(scored: Scored) -> Scored:
    assert scored.current is not None
    values = scored.values
    if values is not None:
        median = values.last[:, None] + np.array([np.nan, 0, np.nan], np.float32)
        values = replace(values, quantiles=np.broadcast_to(median[:, None], (*values.targets.shape, 3)))
    return replace(
        scored,
        predicted=np.broadcast_to(scored.current[:, None], scored.predicted.shape),
        probabilities=np.broadcast_to(np.float32(0), scored.probabilities.shape),
        quantiles=None,
        values=values,
    )


class _UsualAnswers:
    """Filled from one usual week after another. A cell keeps the first answer that it gets."""

    def __init__(self, scored: Scored) -> None:
        self.scored = scored
        self.index = scored.samples.index if scored.values is None else scored.values.index
        shape = (len(self.index), *scored.probabilities.shape[1:])
        self.shares = np.zeros(shape, np.float16)
        self.quantiles = np.full((*shape[:2], 3), np.nan, np.float16)
        self.is_open = np.ones(len(self.index), bool)

    def fill(self, week: UsualWeek, wanted: np.ndarray | bool = True) -> None:
        data = self.scored.data
        is_known = (week.columns(data.sites) >= 0)[data.grid.site_of(self.index)]
        rows = np.flatnonzero(self.is_open & is_known & wanted)
        self.shares[rows], self.quantiles[rows] = week.ahead(
            data, self.index[rows], self.scored.model.task.horizons_min
        )
        self.is_open[rows] = False

    def finish(self) -> Scored:
        scored, samples = self.scored, len(self.scored.samples)
        assert scored.current is not None
        predicted = self.shares[:samples].argmax(axis=-1).astype(np.int8)
        is_open = self.is_open[:samples]
        predicted[is_open] = (scored.current[is_open, None]) * (np.array(scored.model.task.horizons_min) > 0)
        values = scored.values and replace(scored.values, quantiles=self.quantiles)
        return replace(scored, predicted=predicted, probabilities=self.shares[:samples], quantiles=None, values=values)


def _usual(scored: Scored, task: TimeTask) -> tuple[Scored, bool]:
    """From the longer history: the model's own, or the data's before the scored span. And whether both were lacking."""
    data, answers = scored.data, _UsualAnswers(scored)
    step = data.grid.step_of(answers.index)
    first = int(step.min())
    kept = scored.model.training.seen.usual
    is_kept_longer = kept is not None and kept.days + 1 > first / data.steps_per_day
    if kept is not None and is_kept_longer:
        answers.fill(kept)
    if answers.is_open.any() and first >= data.steps_per_day:
        answers.fill(task.usual_week(data.during(slice(first))))
    if kept is not None and not is_kept_longer:
        answers.fill(kept)
    is_lacking = bool(answers.is_open.any())
    # After 1, 2, 4, ... days, so that the cost stays linear in the record.
    cuts = np.unique(np.ceil(data.steps_per_day * 2.0 ** np.arange(16)).astype(np.int64))
    for start, stop in pairwise(cuts) if is_lacking else ():
        if (answers.is_open & (wanted := (step >= start) & (step < stop))).any():
            answers.fill(task.usual_week(data.during(slice(start))), wanted)
    return answers.finish(), is_lacking


def baselines(scored: Scored) -> Baselines:
    """Neither is fitted on a reading that it is scored on."""
    if scored.current is None:
        return Baselines({})
    usual, is_lacking = _usual(scored, cast(TimeTask, scored.model.task))
    return Baselines({PERSISTENCE: _persistence(scored), USUAL: usual}, (LEARNS_AS_IT_GOES,) * is_lacking)


def _compared(scores: dict[str, Any]) -> dict[str, float | None]:
    scores = scores | {"onset_ap": scores.get("onset_average_precision")}
    return {name: scores.get(name) for name in COMPARED}


def compared_rows(scored: Scored, against: Baselines) -> list[dict[str, Any]]:
    """`Scored.rows` with all of COMPARED, None where there is no such score, and the baselines' in `against`."""
    rows = []
    for (column, minutes), row in zip(scored.horizons.items(), scored.rows(), strict=True):
        theirs = {name: _compared({}) for name in against.scored}
        theirs |= {name: _compared(one.scores(column)) for name, one in against.at(minutes).items()}
        rows.append(row | _compared(row) | {"against": theirs})
    return rows

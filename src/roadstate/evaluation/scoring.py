"""A model's answers for labelled samples, and the scores of those answers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roadstate.errors import RoadstateError
from roadstate.evaluation.spells import SpellScores, score_spells
from roadstate.evaluation.values import Values
from roadstate.models.model import Model
from roadstate.tasks.samples import Samples
from roadstate.tasks.scores import MEASURES, confusion, measures
from roadstate.training.calibration import onset_risk

RESULT_KEYS = (
    "dataset", "horizon_min", "model", "variant", "seed", "n_test",
    "accuracy", "macro_precision", "macro_recall", "macro_f1",
)  # fmt: skip
FALSE_ALARM_RATE = 0.05
"""The default share of sites that stay clear and are warned all the same."""


@dataclass(frozen=True, kw_only=True)
class Scored:
    """N samples at H horizons."""

    model: Model
    data: Any
    samples: Samples
    probabilities: np.ndarray
    """[N, H, K]"""
    predicted: np.ndarray
    """[N, H]"""
    current: np.ndarray | None
    """[N]: the class at t, for a time table."""
    quantiles: np.ndarray | None = None
    """[N, H, 3], where the model forecasts a value too."""
    values: Values | None = None
    """Where the data has a value to forecast."""

    @property
    def horizons(self) -> dict[int, int | None]:
        """The columns that are scored, each with its minutes; None for series."""
        minutes = self.model.task.horizons
        scored = (self.samples.labels >= 0).any(axis=0)
        if self.values is not None and self.values.quantiles is not None:
            scored |= ~np.isnan(self.values.targets).all(axis=0)
        return {column: minutes[column] for column in np.flatnonzero(scored & self.model.answers).tolist()}

    def confusion(self, column: int) -> np.ndarray:
        """[K, K] at one horizon."""
        return confusion(self.samples.labels[:, column], self.predicted[:, column], len(self.model.task.classes))

    def onsets(self, column: int) -> dict[str, float]:
        """Among sites that are clear at t: how well the model finds those that are not clear at t + h."""
        if self.current is None or not self.model.task.horizons_min[column]:
            return {}
        clear = (self.current == 0) & (self.samples.labels[:, column] >= 0)
        turns = self.samples.labels[clear, column] > 0
        probabilities = self.probabilities[clear].astype(np.float32, copy=False)
        if turns.all() or not turns.any():
            return {}
        from sklearn.metrics import average_precision_score

        warned = self.model.calibration.warns(probabilities, FALSE_ALARM_RATE)[:, column]
        return {
            "onset_share": float(turns.mean()),
            "onset_average_precision": float(average_precision_score(turns, onset_risk(probabilities[:, column]))),
            "onset_recall": float(warned[turns].mean()),
            "onset_false_alarms": float(warned[~turns].mean()),
        }

    def spells(self) -> SpellScores | None:
        """The warnings of all horizons together, judged by event. None where there are no forecasts."""
        ahead = np.array(self.model.task.horizons_min) > 0
        if self.current is None or not ahead.any() or not len(self.samples):
            return None
        grid = self.data.grid
        watched = np.zeros(grid.shape, bool)
        watched.put(self.samples.index, True)
        warns = self.model.calibration.warns(self.probabilities, FALSE_ALARM_RATE)[:, ahead].any(axis=1)
        warned = np.zeros(grid.shape, bool)
        warned.put(self.samples.index, warns & (self.current == 0))
        span = grid.span(self.samples.index)
        reach = 60 * max(self.model.task.horizons_min) // self.data.step_s
        return score_spells(
            self.model.task.codes(self.data)[span], warned[span], watched[span], self.data.step_s, reach
        )

    def scores(self, column: int) -> dict[str, float | None]:
        """MEASURES, then the errors of the value and the onset figures, where there are any."""
        counts = self.confusion(column)
        scores: dict[str, float | None] = dict.fromkeys(MEASURES)
        if counts.any():
            scores |= {name: float(value) for name, value in measures(counts).items()}
        return scores | (self.values.scores(column) if self.values else {}) | self.onsets(column)

    def rows(self, variant: str = "") -> list[dict[str, Any]]:
        """A row for each horizon: RESULT_KEYS, and the rest of its `scores`."""
        rows = []
        for column, minutes in self.horizons.items():
            run = {"dataset": self.data.about.name, "horizon_min": minutes, "model": self.model.name}
            run |= {"variant": variant, "seed": self.model.training.seed}
            run |= {"n_test": int(np.count_nonzero(self.samples.labels[:, column] >= 0))}
            rows.append(run | self.scores(column))
        return rows


def score(model: Model, data: Any, samples: Samples, steps: slice | None = None) -> Scored:
    """Predict the samples, to compare with their labels. For `steps`, see `Values.wanted`."""
    values = Values.wanted(model, data, samples.index, steps)
    forecast = model.forecast(data, samples.index if values is None else values.index)
    probabilities = forecast.probabilities()[: len(samples)]
    return Scored(
        model=model,
        data=data,
        samples=samples,
        probabilities=probabilities,
        predicted=model.calibration.decide(probabilities),
        current=model.task.current(data, samples.index),
        quantiles=None if forecast.quantiles is None else forecast.quantiles[: len(samples)],
        values=values and replace(values, quantiles=forecast.quantiles),
    )


def unseen_samples(model: Model, data: Any) -> tuple[Samples, int]:
    """The labelled samples that the model was not fitted on, and the count of those that it was."""
    model.check(data)
    samples = model.task.labelled_samples(data)
    if not len(samples):
        raise RoadstateError(f"{data.about.name} has no labels to score against. For answers alone, use predict.")
    seen = model.was_seen(data, samples.index)
    if seen.all():
        raise RoadstateError(
            f"The model was fitted on all {len(samples):,} samples of {data.about.name}. Evaluate it on other data."
        )
    return samples[~seen], int(seen.sum())

"""Score a model on labelled data."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from roadstate.api.inputs import load, read_data
from roadstate.data.grid_columns import time_text
from roadstate.data.spans import steps_between
from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.evaluation.baselines import baselines, compared_rows
from roadstate.evaluation.scoring import Scored, score, unseen_samples
from roadstate.evaluation.spells import SpellScores
from roadstate.evaluation.values import Values
from roadstate.models.model import Model

if TYPE_CHECKING:
    from roadstate.api.inputs import DataSource, ModelSource


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found."""

    scores: list[dict[str, Any]]
    """A row for each horizon: the keys of results.csv, the errors of the value, the onset figures, and `against`."""
    left_out: int
    """The samples that were not scored, because the model was fitted on them."""
    notes: tuple[str, ...]
    """The rules that applied in reading and scoring."""
    spells: SpellScores | None = None
    """For forecasts: the share of spells that were warned of, the median lead time and the false alarms."""


def _has_values(model: Model, data: TimeTable, span: slice) -> bool:
    values = Values.wanted(model, data, np.zeros(0, np.int64), span)
    return values is not None and len(values.index) > 0


def _score_span(model: Model, data: TimeTable, test_from: str | None, until: str | None) -> tuple[Scored, int, str]:
    """Readings before the span are history. A speed is scored even where it has no class."""
    span = steps_between(data, test_from, until)
    data = data.during(slice(span.stop))
    model.check(data)
    samples = model.task.labelled_samples(data)
    samples = samples[data.grid.step_of(samples.index) >= span.start]
    seen = model.was_seen(data, samples.index)
    if seen.any() and seen.all():
        raise RoadstateError(
            f"The model was fitted on all {len(samples):,} samples of {data.about.name}"
            f"{' in this span' * bool(test_from or until)}. Evaluate it on other data."
        )
    scored = score(model, data, samples[~seen], span) if len(samples) or _has_values(model, data, span) else None
    if scored is None or not scored.horizons:
        raise RoadstateError(
            f"{data.about.name} has no labels to score against from {time_text(data, span.start)} to "
            f"{time_text(data, -1)}. For answers alone, use predict."
        )
    first = data.grid.span(scored.samples.index if scored.values is None else scored.values.index).start
    note = f"Scored from {time_text(data, first)} to {time_text(data, -1)}."
    return scored, int(np.count_nonzero(seen)), note


def evaluate(
    model: "ModelSource",
    data: "DataSource",
    *,
    test_from: str | None = None,
    until: str | None = None,
    forecast: str | Path | None = None,
    **options: Any,
) -> Evaluation:
    """Score a model, beside persistence and `usual`, on all the labelled samples that it was not fitted on.

    With `test_from`, only forecasts made from that time on count; with `until`, only readings before it.

    >>> evaluate("m", "speeds.csv", test_from="2024-06-01").scores[0]["against"]["usual"]["mae"]
    """
    loaded = load(model)
    table = loaded.with_forecast(read_data(data, options | {"validation_from": None}, loaded), forecast, "every step")
    loaded = loaded.for_data(table)
    notes = table.about.notes
    if loaded.task.horizons_min:
        scored, left_out, span = _score_span(loaded, cast(TimeTable, table), test_from, until)
        notes += (span,)
    elif test_from or until:
        raise RoadstateError(f"{table.about.name} has cases, with no times. Leave out --test-from and --until.")
    else:
        samples, left_out = unseen_samples(loaded, table)
        scored = score(loaded, table, samples)
    against = baselines(scored)
    return Evaluation(compared_rows(scored, against), left_out, notes + against.notes, scored.spells())

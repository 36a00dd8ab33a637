"""Score a model on labelled data."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roadstate.api.inputs import load, read_data
from roadstate.evaluation.scoring import score, unseen_samples

if TYPE_CHECKING:
    from roadstate.api.inputs import DataSource, ModelSource


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found."""

    scores: list[dict[str, Any]]
    """A row for each horizon: the keys of results.csv, then the onset figures where there are any."""
    left_out: int
    """The samples that were not scored, because the model was fitted on them."""
    notes: tuple[str, ...]
    """The rules that applied in reading."""


def evaluate(
    model: "ModelSource", data: "DataSource", *, forecast: str | Path | None = None, **options: Any
) -> Evaluation:
    """Score a model on all the labelled samples that it was not fitted on."""
    loaded = load(model)
    table = loaded.with_forecast(read_data(data, options, loaded), forecast, "every step")
    loaded = loaded.for_data(table)
    samples, left_out = unseen_samples(loaded, table)
    return Evaluation(score(loaded, table, samples).rows(), left_out, table.about.notes)

"""All that a report needs of one run. Its size follows the days and sites, not the predictions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from roadstate.evaluation import slices
from roadstate.evaluation.reliability import reliability
from roadstate.evaluation.scoring import Scored
from roadstate.records import Array


@dataclass(frozen=True, kw_only=True)
class HorizonSummary:
    """A run's test results at one horizon. K classes."""

    minutes: int | None
    row: dict[str, Any]
    """Of `Scored.rows`."""
    confusion: Array
    """[K, K]"""
    blocks: Array
    """[M, 3]: a day or a case, a cell of the flattened confusion matrix, and its count there."""
    reliability: Array
    slices: dict[str, Array] = field(default_factory=dict)
    """For a time table: `hour`, `site` and `change`, each [groups, K, K]."""


@dataclass(frozen=True, kw_only=True)
class Summary:
    """One run. If it failed, it has an error and no horizons."""

    dataset: str
    model: str
    variant: str
    seed: int
    error: str | None = None
    horizons: tuple[HorizonSummary, ...] = ()
    classes: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()
    frames: bool = False
    """The data has camera frames."""
    settings: dict[str, Any] = field(default_factory=dict)
    samples: int = 0
    """The training samples that it used."""
    rule: bool = False
    """It is a fixed rule, and has no training to speak of."""
    parameters: int = 0
    multiply_adds: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)
    folds: list[list[dict[str, float]]] = field(default_factory=list)
    """Validation scores by fold and horizon."""


@dataclass(frozen=True)
class Summaries:
    """The record that a stage writes."""

    runs: tuple[Summary, ...]


def _horizon(scored: Scored, column: int, row: dict[str, Any], blocks: np.ndarray) -> HorizonSummary:
    cells = slices.confusion_places(scored, column)
    size = len(scored.model.task.classes) ** 2
    places, counts = np.unique((blocks * size + cells)[cells >= 0], return_counts=True)
    return HorizonSummary(
        minutes=row["horizon_min"],
        row=row,
        confusion=scored.confusion(column),
        blocks=np.column_stack([*np.divmod(places, size), counts]).astype(np.int32),
        reliability=reliability(scored.probabilities[:, column], scored.samples.labels[:, column]),
        slices=slices.sliced(scored, column),
    )


def summarise(scored: Scored, variant: str = "") -> Summary:
    """Reduce a run's predictions to counts."""
    model, data = scored.model, scored.data
    blocks = model.task.blocks(data, scored.samples.index).numbers
    parameters, multiply_adds = model.predictor.cost(model.task, data, scored.samples.index)
    rows = zip(scored.horizons, scored.rows(variant), strict=True)
    return Summary(
        dataset=data.about.name,
        model=model.name,
        variant=variant,
        seed=model.training.seed,
        horizons=tuple(_horizon(scored, column, row, blocks) for column, row in rows),
        classes=model.task.classes,
        sites=tuple(site.name or site.id for site in model.task.sites_of(data)),
        frames=bool(getattr(data, "frame_paths", ())),
        settings=model.settings.model_dump(mode="json"),
        samples=model.training.samples,
        rule=bool(model.predictor.rule),
        parameters=parameters,
        multiply_adds=multiply_adds,
        curve=model.training.curve,
    )

"""All that a report needs of one run. Its size follows the days and sites, not the predictions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.evaluation import slices
from roadstate.evaluation.cost import multiply_adds, parameters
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
    cells, size = slices.cells(scored, column), len(scored.model.task.classes) ** 2
    places, counts = np.unique((blocks * size + cells)[cells >= 0], return_counts=True)
    parts = {"hour": slices.by_hour, "site": slices.by_site, "change": slices.by_change}
    return HorizonSummary(
        minutes=row["horizon_min"],
        row=row,
        confusion=scored.confusion(column),
        blocks=np.column_stack([*np.divmod(places, size), counts]).astype(np.int32),
        reliability=reliability(scored.probabilities[:, column], scored.samples.labels[:, column]),
        slices={name: by(scored, column) for name, by in parts.items() if isinstance(scored.data, TimeTable)},
    )


def summarise(scored: Scored, variant: str = "") -> Summary:
    """Reduce a run's predictions to counts."""
    model, data = scored.model, scored.data
    blocks = slices.blocks(data, scored.samples.index)
    rows = zip(scored.horizons, scored.rows(variant), strict=True)
    return Summary(
        dataset=data.about.name,
        model=model.name,
        variant=variant,
        seed=model.training.seed,
        horizons=tuple(_horizon(scored, column, row, blocks) for column, row in rows),
        classes=model.task.classes,
        sites=tuple(site.name or site.id for site in data.sites) if isinstance(data, TimeTable) else (),
        frames=bool(getattr(data, "frame_paths", ())),
        settings=model.settings.model_dump(mode="json"),
        samples=model.training.samples,
        parameters=parameters(model.network),
        multiply_adds=multiply_adds(model.network, model.inputs(data), scored.samples.index),
        curve=model.training.curve,
    )

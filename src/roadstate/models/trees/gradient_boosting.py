"""Gradient boosting on the window and its context, with a forest for each horizon. H horizons, K classes, S sites."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from roadstate.features.blocks import Arrays
from roadstate.models.predictor import Fit, Forecast, Job, Predictor, PredictorSettings, Prior
from roadstate.models.trees.forest import Examples, Features, Forest, ForestSettings
from roadstate.progress import progress
from roadstate.records import Array, Files, read_record, record_files
from roadstate.tasks.base import Task
from roadstate.tasks.samples import Samples
from roadstate.tasks.sampling import at_most

DETECTION_INPUTS = ("fields", "detection_context")
FORECAST_INPUTS = ("values", "context", "sensor", *DETECTION_INPUTS)
STOPPING_SAMPLES = 50_000
SITE_PRIOR = 100
"""A site's class shares are drawn towards the whole network's, as by so many samples."""
ABSENT = -30.0
"""The logit of a class that training never saw."""
FOREST_FILE = "forest-{}.txt"


class BoostingSettings(PredictorSettings, ForestSettings):
    """The settings of `gradient-boosting`."""


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """What turns the forests' sums into logits, and the one feature that is learned from the labels."""

    start: Array
    """[H, K]: the logits before any tree."""
    classes: tuple[tuple[int, ...], ...]
    """For each horizon, the classes that its forest adds to. With two classes that is the second alone."""
    site_shares: Array
    """[S + 1, K]: trees cannot embed a site, so it is given by its share of each class. [1, 0] without sites."""


def _site_shares(task: Task, data: Any, samples: Samples) -> np.ndarray:
    if not task.sites:
        return np.zeros((1, 0), np.float32)
    counts = np.zeros((len(task.sites) + 1, len(task.classes)))
    sites = np.broadcast_to(data.grid.site_of(samples.index)[:, None] + 1, samples.labels.shape)
    np.add.at(counts, (sites[samples.labels >= 0], samples.labels[samples.labels >= 0]), 1)
    counts += SITE_PRIOR * counts.sum(axis=0) / counts.sum()
    return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)


def _input_names(horizon_min: int | None) -> tuple[str, ...]:
    return DETECTION_INPUTS if horizon_min == 0 else FORECAST_INPUTS


def _matrix(batch: Arrays, names: tuple[str, ...], site_shares: np.ndarray) -> np.ndarray:
    """[B, F]"""
    parts = [batch[name].reshape(len(batch[name]), -1) for name in names if name in batch]
    if site_shares.size:
        parts.append(site_shares[batch["site"]])
    return np.concatenate(parts, axis=1, dtype=np.float32)


def _examples(samples: Samples, column: int, classes: np.ndarray) -> Examples:
    """The samples whose label at this horizon is among `classes`, each with its position there."""
    kept = samples[np.isin(samples.labels[:, column], classes)]
    return Examples(kept.index, np.searchsorted(classes, kept.labels[:, column]))


def _fit_horizon(
    features: Features, samples: Samples, column: int, classes: np.ndarray, prior: Prior, job: Job
) -> Forest:
    """Validation data is not undersampled, so its loss is taken with the true prior given back."""
    watched = at_most(job.prepared.split.validation, STOPPING_SAMPLES, job.seed)
    shift = prior.shift[column, classes]
    if job.settings.patience and not len(watched):
        # In a refit, the oldest tenth takes the place of the validation data.
        watched = samples[: len(samples) // 10]
        samples = samples[len(watched) :]
        shift = np.zeros_like(shift)
    objective = {"objective": "binary"} if len(classes) == 2 else {"objective": "multiclass", "num_class": len(classes)}
    train, stopping = (_examples(part, column, classes) for part in (samples, watched))
    if shift.any():
        offset = np.diff(shift) if len(classes) == 2 else shift
        stopping = replace(stopping, offsets=np.tile(offset, (len(stopping.index), 1)))
    return Forest.fit(features, train, stopping, objective, job.settings, job.seed)


_TIME_TABLE = {"max_samples": 500_000, "leaf_samples": 100, "predict_batch": 4096}
_SURFACE = {
    "window": 3,
    "per_class": 100_000,
    "lr": 0.06,
    "leaves": 15,
    "leaf_samples": 100,
    "tree_feature_share": 0.15,
    "bins": 31,
    "l2": 50.0,
    "patience": 50,
    "predict_batch": 4096,
    "supplements": True,
}
_SERIES = {
    "rounds": 100,
    "leaves": 8,
    "leaf_samples": 3,
    "tree_feature_share": 0.1,
    "patience": None,
    "predict_batch": 4096,
}


@dataclass(frozen=True, kw_only=True)
class GradientBoosting(Predictor):
    """The usual first choice for tables, given all that the networks are given but text and frames."""

    Settings = BoostingSettings
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "series": _SERIES,
        "congestion": _TIME_TABLE,
        "surface": _SURFACE,
    }

    settings: BoostingSettings
    forests: dict[int, Forest]
    """By the horizon's column. One at which only one class was seen has none."""
    outputs: Outputs
    prior: Prior

    @classmethod
    def fit(cls, job: Job) -> Fit:
        task = job.prepared.task
        data = task.before_test(job.prepared.data, job.prepared.split)
        inputs = task.inputs(data, job.settings)
        samples, prior = job.training_samples()
        site_shares = _site_shares(task, data, samples)
        seen = samples.counts(len(task.classes)) > 0
        forests = {}
        boosted = []
        for column, minutes in enumerate(progress(task.horizons, "boosting", unit="horizon")):

            def features(index: np.ndarray, names: tuple[str, ...] = _input_names(minutes)) -> np.ndarray:
                return _matrix(inputs(index), names, site_shares)

            classes = np.flatnonzero(seen[column])
            boosted.append(tuple((classes if len(classes) > 2 else classes[1:]).tolist()))
            if len(classes) > 1:
                forests[column] = _fit_horizon(features, samples, column, classes, prior, job)
        outputs = Outputs(start=np.where(seen, 0, ABSENT), classes=tuple(boosted), site_shares=site_shares)
        return Fit(cls(settings=job.settings, forests=forests, outputs=outputs, prior=prior), len(samples))

    def predict(self, task: Task, data: Any, index: np.ndarray) -> Forecast:
        inputs = task.inputs(data, self.settings)
        names = [_input_names(minutes) for minutes in task.horizons]
        size = self.settings.predict_batch
        logits = np.tile((self.outputs.start + self.prior.shift).astype(np.float32), (len(index), 1, 1))
        for start in progress(range(0, len(index), size), "predicting", unit="batch"):
            batch = inputs(index[start : start + size])
            matrices = {group: _matrix(batch, group, self.outputs.site_shares) for group in set(names)}
            for column, forest in self.forests.items():
                logits[start : start + size, column, self.outputs.classes[column]] += forest(matrices[names[column]])
        return Forecast(logits)

    def files(self) -> Files:
        forests = {FOREST_FILE.format(column): forest.text.encode() for column, forest in self.forests.items()}
        return forests | record_files(self.outputs, "outputs") | record_files(self.prior, "prior")

    @classmethod
    def from_files(cls, files: Files, settings: Any) -> Self:
        outputs = read_record(Outputs, files, "outputs")
        columns = [column for column, classes in enumerate(outputs.classes) if classes]
        forests = {column: Forest.from_bytes(files[FOREST_FILE.format(column)]) for column in columns}
        return cls(settings=settings, forests=forests, outputs=outputs, prior=read_record(Prior, files, "prior"))

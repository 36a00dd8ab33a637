"""Models that are fitted one after the other, weighed on validation data, and stored as one."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.sharing import shared_features
from roadstate.models.ensemble.settings import ensemble_defaults, members_of, settings_type
from roadstate.models.ensemble.weighing import Weights
from roadstate.models.predictor import Fit, Forecast, Job, Predictor, PredictorSettings
from roadstate.models.registry import predictor_type
from roadstate.records import Files, files_under, prefixed, read_record, record_files
from roadstate.tasks.base import Task
from roadstate.tasks.sampling import at_most
from roadstate.training.loop import Curve

WEIGHING_SAMPLES = 50_000
MEMBER_PREFIX = "member-{}-"


def _member_job(job: Job, number: int, settings: PredictorSettings) -> Job:
    checkpoint = job.checkpoint and job.checkpoint.with_stem(f"{job.checkpoint.stem}-{number}")
    first = job.first.parts[number] if isinstance(job.first, Ensemble) else None
    return replace(job, settings=settings, checkpoint=checkpoint, first=first)


def _weigh(parts: list[Predictor], job: Job) -> Weights:
    """A refit has no validation data, and keeps the weights of the first fit."""
    task = job.prepared.task
    samples = at_most(job.prepared.split.validation, WEIGHING_SAMPLES, seed=0)
    if not len(samples):
        return job.first.weights if isinstance(job.first, Ensemble) else Weights.equal(len(parts), len(task.horizons))
    data = task.before_test(job.prepared.data, job.prepared.split)
    forecasts = [_ask(part, task, data, samples.index) for part in parts]
    return Weights.fit(forecasts, samples.labels, task.target_values(data, samples.index))


def _ask(part: Predictor, task: Task, data: Any, index: np.ndarray) -> Forecast:
    forecast = part.predict(task, data, index)
    forecast.logits[:, [not part.answers(minutes) for minutes in task.horizons]] = np.nan
    return forecast


@dataclass(frozen=True, kw_only=True)
class Ensemble(Predictor):
    """`of` gives the predictor of one list of models."""

    names: ClassVar[tuple[str, ...]]
    settings: PredictorSettings
    parts: tuple[Predictor, ...]
    weights: Weights
    curves: tuple[Curve, ...] = ()
    """Of the members' training. Only a refit needs them, so they are not stored."""

    @staticmethod
    @cache
    def of(names: tuple[str, ...]) -> "type[Ensemble]":
        """A subclass with the members' settings and defaults."""
        own = {
            "__module__": __name__,
            "names": names,
            "Settings": settings_type(names),
            "defaults": ensemble_defaults(names),
        }
        return type("+".join(names), (Ensemble,), own)

    def __reduce__(self) -> tuple[Any, ...]:
        """A subclass from `of` has no name to be imported by."""
        return _restore, (self.names, dict(vars(self)))

    @classmethod
    def fit(cls, job: Job) -> Fit:
        fits = []
        for number, member in enumerate(members_of(cls.names)):
            fits.append(predictor_type(member.name).fit(_member_job(job, number, member.settings(job.settings))))
        parts = [fit.predictor for fit in fits]
        curves = tuple(fit.curve for fit in fits)
        predictor = cls(settings=job.settings, parts=tuple(parts), weights=_weigh(parts, job), curves=curves)
        return Fit(predictor, max(fit.samples for fit in fits), next(filter(None, curves), []))

    def predict(self, task: Task, data: Any, index: np.ndarray) -> Forecast:
        with shared_features():
            forecasts = [_ask(part, task, data, index) for part in self.parts]
        return self.weights.combine(forecasts)

    def files(self) -> Files:
        files = record_files(self.weights, "ensemble")
        for number, part in enumerate(self.parts, start=1):
            files |= prefixed(part.files(), MEMBER_PREFIX.format(number))
        return files

    @classmethod
    def from_files(cls, files: Files, settings: Any) -> Self:
        parts = []
        for number, member in enumerate(members_of(cls.names), start=1):
            own = files_under(files, MEMBER_PREFIX.format(number))
            parts.append(predictor_type(member.name).from_files(own, member.settings(settings)))
        return cls(settings=settings, parts=tuple(parts), weights=read_record(Weights, files, "ensemble"))

    def look_back(self, task: Task) -> int:
        return max(part.look_back(task) for part in self.parts)

    def answers(self, horizon_min: int | None) -> bool:
        return any(part.answers(horizon_min) for part in self.parts)

    def refit_settings(self, curve: Curve) -> PredictorSettings:
        changes: dict[str, Any] = {}
        for member, part, own_curve in zip(members_of(self.names), self.parts, self.curves, strict=False):
            changes |= member.as_whole(part.refit_settings(own_curve).model_dump())
        return self.Settings.parse(self.settings.model_dump() | changes)

    def members(self) -> tuple[Predictor, ...]:
        return self.parts

    def with_cache(self, cache: EmbeddingCache) -> Self:
        return replace(self, parts=tuple(part.with_cache(cache) for part in self.parts))

    def cost(self, task: Task, data: Any, index: np.ndarray) -> tuple[int, int]:
        costs = [part.cost(task, data, index) for part in self.parts]
        return sum(weights for weights, _ in costs), sum(operations for _, operations in costs)


def _restore(names: tuple[str, ...], fields: dict[str, Any]) -> Ensemble:
    return Ensemble.of(names)(**fields)

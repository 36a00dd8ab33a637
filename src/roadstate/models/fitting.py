"""Fit any model: its predictor, its calibration and the record of both."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from roadstate.errors import RoadstateError
from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.sharing import shared_features
from roadstate.models.model import Model, Training
from roadstate.models.predictor import Job, Predictor, PredictorSettings
from roadstate.models.registry import predictor_type
from roadstate.models.supplements.base import SupplementJob, supplement_types
from roadstate.tasks.preparation import Prepared
from roadstate.tasks.samples import Samples, Split
from roadstate.tasks.sampling import at_most
from roadstate.tasks.scores import confusion, measures
from roadstate.training.calibration import Calibration, softmax

CALIBRATION_SAMPLES = 250_000


def calibrate(predictor: Predictor, prepared: Prepared) -> tuple[Calibration, list[dict[str, float]]]:
    """The calibration, and the validation scores with it."""
    task, split = prepared.task, prepared.split
    samples = at_most(split.validation, CALIBRATION_SAMPLES, seed=0)
    calibration = Calibration.plain(len(task.horizons), len(task.classes))
    if not len(samples):
        return calibration, []
    data = task.before_test(prepared.data, split)
    logits = predictor.predict(task, data, samples.index).logits
    logits[:, [not predictor.answers(minutes) for minutes in task.horizons]] = 0
    if not np.isfinite(logits).all():
        raise RoadstateError("Training diverged. Try a tenth of the learning rate, with --set lr=...")
    if predictor.settings.calibrate:
        counts = split.counts if task.spares_validation else None
        calibration = predictor.fit_calibration(logits, samples.labels, counts)
    probabilities = softmax(calibration.apply(logits))
    if (current := task.current(data, samples.index)) is not None:
        calibration = calibration.with_alarms(probabilities, samples.labels, current)
    pairs = zip(samples.labels.T, calibration.decide(probabilities).T, strict=True)
    scores = (measures(confusion(*pair, len(task.classes))) for pair in pairs)
    return calibration, [{name: float(value) for name, value in row.items()} for row in scores]


def _fit_once(name: str, job: Job) -> Model:
    prepared = job.prepared
    kind = predictor_type(name)
    present = np.flatnonzero(prepared.split.counts.sum(axis=0))
    if kind.learns_classes and len(present) < 2:
        only = prepared.task.classes[present[0]]
        raise RoadstateError(
            f"The training part of {prepared.data.about.name} has only the class {only!r}, so {name} has nothing to "
            "learn. Fit on a record in which the state changes."
        )
    needed = replace(prepared, data=prepared.task.before_test(prepared.data, prepared.split))
    with shared_features():
        fit = kind.fit(replace(job, prepared=needed))
        calibration, validation = calibrate(fit.predictor, needed)
    training = Training(
        name=name,
        seed=job.seed,
        about=prepared.data.about,
        samples=fit.samples,
        calibration=calibration,
        seen=prepared.task.seen(prepared.data, prepared.split),
        curve=fit.curve,
        validation=validation,
    )
    return Model(task=prepared.task, predictor=fit.predictor, training=training)


def _supplemented(model: Model, prepared: Prepared, first: Model | None = None) -> Model:
    """Each supplement learns from the answers of the model with those before it."""
    kinds = supplement_types(model.task) if model.settings.supplements else {}
    for name, kind in kinds.items():
        earlier = first.supplements.get(name) if first else None
        job = SupplementJob(prepared=prepared, forecast=model.forecast, seed=model.training.seed, first=earlier)
        if supplement := kind.fit(job):
            model = replace(model, supplements=model.supplements | {name: supplement})
    return model


def _resplit(prepared: Prepared, train: Samples, validation: Samples, counts: np.ndarray) -> Prepared:
    return replace(prepared, split=Split(train=train, validation=validation, test=prepared.split.test, counts=counts))


def refit_model(
    model: Model, prepared: Prepared, checkpoint: Path | None = None, cache: EmbeddingCache | None = None
) -> Model:
    """Train again on data with no validation part. The calibration and the scores are carried over."""
    first = model.training
    job = Job(
        prepared=prepared,
        settings=model.predictor.refit_settings(first.curve),
        seed=first.seed,
        cache=cache or EmbeddingCache.default(),
        checkpoint=checkpoint,
        first=model.predictor,
    )
    again = _fit_once(model.name, job)
    kept = replace(again.training, calibration=first.calibration, curve=first.curve, validation=first.validation)
    return _supplemented(replace(again, training=kept), prepared, model)


def fit_model(
    prepared: Prepared,
    name: str,
    settings: PredictorSettings,
    seed: int = 0,
    *,
    refit: bool = True,
    cache: EmbeddingCache | None = None,
    checkpoints: Path | None = None,
) -> Model:
    """Train and calibrate. The test part is never read.

    With `refit`, a task that cannot spare its validation samples is then trained again with them.
    `checkpoints` is a folder for this very run, from which it resumes; the caller removes it.
    """
    split = prepared.split
    job = Job(
        prepared=prepared,
        settings=settings,
        seed=seed,
        cache=cache or EmbeddingCache.default(),
        checkpoint=checkpoints and checkpoints / "first.pt",
    )
    model = _fit_once(name, job)
    if not refit or (prepared.task.spares_validation and not model.predictor.always_refits):
        return _supplemented(model, prepared)
    counts = split.counts + split.validation.counts(len(prepared.task.classes))
    whole = _resplit(prepared, split.train + split.validation, split.validation[:0], counts)
    return refit_model(model, whole, checkpoints and checkpoints / "second.pt", job.cache)


def cross_validate(
    prepared: Prepared,
    name: str,
    settings: PredictorSettings,
    folds: int,
    seed: int = 0,
    cache: EmbeddingCache | None = None,
) -> list[list[dict[str, float]]]:
    """Validation scores by fold and horizon, within the training and validation parts."""
    task, split = prepared.task, prepared.split
    samples = split.train + split.validation
    counts = split.counts + split.validation.counts(len(task.classes))
    settings = settings.model_copy(update={"supplements": False})
    scores = []
    for held, barred in task.folds(prepared.data, samples, folds, settings, seed):
        part = _resplit(prepared, samples[~barred], samples[held], counts - samples[barred].counts(len(task.classes)))
        scores.append(fit_model(part, name, settings, seed, refit=False, cache=cache).training.validation)
    return scores

"""Fit one model: its modalities, its network and its calibration."""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import torch

from roadstate.data.types import SeriesSet, TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.blocks import Inputs
from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.modality import Modality, ModalitySettings
from roadstate.models.model import Model, Training
from roadstate.models.network import ModelSettings, Network, Shape
from roadstate.models.registry import network_type
from roadstate.tasks.base import Samples, Split
from roadstate.tasks.preparation import Prepared
from roadstate.tasks.sampling import at_most, prior_shift, stratified_folds, undersample
from roadstate.tasks.scores import confusion, measures
from roadstate.tasks.seen import Seen
from roadstate.training.calibration import Calibration
from roadstate.training.device import run_network
from roadstate.training.loop import train

CALIBRATION_SAMPLES = 250_000


def modality_type(name: str) -> type[Modality]:
    """Import a modality by the name that settings give it."""
    return resolve_name(f"roadstate.features.{name.replace(':', '.modality:')}")


def augment(prepared: Prepared, settings: ModelSettings, cache: EmbeddingCache) -> tuple[dict[str, Modality], Inputs]:
    """Fit the modalities that the settings ask for, and return them with the whole inputs."""
    data, task = prepared.data, prepared.task
    inputs, fitted, split = task.inputs(data, settings), {}, prepared.split
    # Both fits of a series model then share their texts, which a language model would else write twice.
    seen = split.train + split.validation if isinstance(data, SeriesSet) else split.train
    for name in settings.modalities() if isinstance(settings, ModalitySettings) else ():
        if modality := modality_type(name).fit(task, data, inputs, seen.index, settings, cache):
            fitted[name], inputs = modality, modality.attach(data, inputs, cache)
    return fitted, inputs


def _without_test_span(prepared: Prepared) -> Prepared:
    """The context of road weather is built for every step, and is the largest thing that training holds."""
    data, split = prepared.data, prepared.split
    if not isinstance(data, TimeTable):
        return prepared
    last = max(part.index.max(initial=0) for part in (split.train, split.validation))
    return replace(prepared, data=data.during(slice(int(last) // len(data.sites) + 1)))


def _calibrate(
    network: Network, prepared: Prepared, inputs: Inputs, shift: np.ndarray
) -> tuple[Calibration, list[dict[str, float]]]:
    """The calibration, and the validation scores with it."""
    data, shape = prepared.data, network.shape
    samples = at_most(prepared.split.validation, CALIBRATION_SAMPLES, seed=0)
    calibration = Calibration.plain(shape.horizons, shape.classes)
    if not len(samples):
        return calibration, []
    logits = run_network(network, inputs, samples.index) + shift
    if not np.isfinite(logits).all():
        raise RoadstateError(f"Training diverged. Try --set lr={network.settings.lr / 10:g}.")
    if network.settings.calibrate:
        calibration = Calibration.fit(
            logits, samples.labels, None if isinstance(data, SeriesSet) else prepared.split.counts
        )
    probabilities = calibration.probabilities(logits)
    if not isinstance(data, SeriesSet):
        current = prepared.task.codes(data).ravel()[samples.index]
        calibration = calibration.with_alarms(probabilities, samples.labels, current)
    pairs = zip(samples.labels.T, calibration.decide(probabilities).T, strict=True)
    scores = (measures(confusion(*pair, shape.classes)) for pair in pairs)
    return calibration, [{name: float(value) for name, value in row.items()} for row in scores]


def _fit_once(
    prepared: Prepared,
    name: str,
    settings: ModelSettings,
    seed: int,
    cache: EmbeddingCache,
    checkpoint: Path | None,
) -> Model:
    task, split = prepared.task, prepared.split
    modalities, inputs = augment(_without_test_span(prepared), settings, cache)
    samples = undersample(split.train, settings.per_class, seed)
    shift = prior_shift(split.counts, samples.counts(len(task.classes))).astype(np.float32) * settings.correct_prior
    samples = at_most(samples, settings.max_samples, seed)
    shape = Shape(
        inputs={key: array.shape[1:] for key, array in inputs(samples.index[:1]).items()},
        classes=len(task.classes),
        horizons_min=task.horizons_min,
        sites=len(task.sites),
        steps_per_day=task.steps_per_day,
        tables={key: table for modality in modalities.values() for key, table in modality.tables().items()},
    )
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = network_type(name)(shape, settings)
        curve = train(network, inputs, samples, split.validation, shift, seed, checkpoint)
    calibration, validation = _calibrate(network, prepared, inputs, shift)
    training = Training(
        name=name,
        seed=seed,
        about=prepared.data.about,
        samples=len(samples),
        prior_shift=shift,
        calibration=calibration,
        seen=Seen.of(prepared.data, split),
        curve=curve,
        validation=validation,
    )
    return Model(task=task, modalities=modalities, network=network, training=training, cache=cache)


def _resplit(prepared: Prepared, train: Samples, validation: Samples, counts: np.ndarray) -> Prepared:
    return replace(prepared, split=Split(train=train, validation=validation, test=prepared.split.test, counts=counts))


def refit_model(model: Model, prepared: Prepared, checkpoint: Path | None = None) -> Model:
    """Train again on data with no validation part. The calibration and the scores are carried over."""
    first, settings = model.training, model.settings
    if settings.keep == "best" and first.curve:
        best = int(np.argmin([point["validation_loss"] for point in first.curve]))
        settings = settings.model_copy(update={"epochs": best + 1})
    again = _fit_once(prepared, model.name, settings, first.seed, model.cache or EmbeddingCache.default(), checkpoint)
    kept = replace(again.training, calibration=first.calibration, curve=first.curve, validation=first.validation)
    return replace(again, training=kept)


def fit_model(
    prepared: Prepared,
    name: str,
    settings: ModelSettings,
    seed: int = 0,
    *,
    refit: bool = True,
    cache: EmbeddingCache | None = None,
    checkpoints: Path | None = None,
) -> Model:
    """Train and calibrate. The test part is never read.

    Series are too few to spare any, so with `refit` the model is then trained again on the validation cases too.
    `checkpoints` is a folder for this very run, from which it resumes; the caller removes it.
    """
    split = prepared.split
    cache = cache or EmbeddingCache.default()
    model = _fit_once(prepared, name, settings, seed, cache, checkpoints and checkpoints / "first.pt")
    if not (refit and isinstance(prepared.data, SeriesSet)):
        return model
    counts = split.counts + split.validation.counts(len(prepared.task.classes))
    whole = _resplit(prepared, split.train + split.validation, split.validation[:0], counts)
    return refit_model(model, whole, checkpoints and checkpoints / "second.pt")


def cross_validate(
    prepared: Prepared,
    name: str,
    settings: ModelSettings,
    folds: int,
    seed: int = 0,
    cache: EmbeddingCache | None = None,
) -> list[list[dict[str, float]]]:
    """Validation scores by fold and horizon, within the training and validation parts.

    Series are dealt out by class. A time table is cut into blocks of time, with a horizon's gap around each.
    """
    data, task, split = prepared.data, prepared.task, prepared.split
    samples, scores = split.train + split.validation, []
    for fold in range(folds):
        if isinstance(data, SeriesSet):
            held = near = stratified_folds(samples.labels[:, 0], folds, seed) == fold
        else:
            step = samples.index // len(data.sites)
            start, stop = np.linspace(step.min(), step.max() + 1, folds + 1)[[fold, fold + 1]]
            gap = max(task.horizons_min) * 60 // data.step_s + settings.window
            held, near = (step >= start) & (step < stop), (step >= start - gap) & (step < stop + gap)
        counts = split.counts + split.validation.counts(len(task.classes)) - samples[near].counts(len(task.classes))
        part = _resplit(prepared, samples[~near], samples[held], counts)
        scores.append(fit_model(part, name, settings, seed, refit=False, cache=cache).training.validation)
    return scores

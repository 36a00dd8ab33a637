"""Any `Network` as a predictor: its modalities, its training and its weights. N samples, H horizons, K classes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, ClassVar, Self

import numpy as np
import torch

from roadstate.features.blocks import Inputs
from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.modality import Modality, fit_modalities, modality_types
from roadstate.models.network import ModelSettings, Network, Shape, cross_entropy
from roadstate.models.networks.cost import multiply_adds, parameters
from roadstate.models.predictor import Fit, Forecast, Job, Predictor, Prior
from roadstate.progress import progress
from roadstate.records import Files, read_record, record_files
from roadstate.tasks.base import Task
from roadstate.tasks.preparation import Prepared
from roadstate.tasks.samples import Samples
from roadstate.tasks.sampling import at_most
from roadstate.tasks.scores import confusion, measures
from roadstate.training.device import Batch, device, load_weights, tensors, weights_bytes
from roadstate.training.loop import Curve, Descent, descend
from roadstate.training.samplers import epoch_batches, rate_factor

WEIGHTS = "weights.safetensors"
CURVE_SAMPLES = 20_000
"""Validation samples scored after each epoch."""


def augment(prepared: Prepared, settings: ModelSettings, cache: EmbeddingCache) -> tuple[dict[str, Modality], Inputs]:
    """Fit the modalities that the settings ask for, and return them with the whole inputs."""
    task, split = prepared.task, prepared.split
    # A model that is fitted twice then has the same texts both times, which a language model would else write anew.
    seen = split.train if task.spares_validation else split.train + split.validation
    return fit_modalities(prepared.data, task.inputs(prepared.data, settings), seen.index, settings, cache)


def run_network(network: Network, inputs: Inputs, index: np.ndarray) -> np.ndarray:
    """Logits [N, H, K] for the samples `index`."""
    network.eval()
    size = network.settings.predict_batch
    logits = np.empty((len(index), network.shape.horizons, network.shape.classes), np.float32)
    with torch.inference_mode():
        for start in progress(range(0, len(index), size), "predicting", unit="batch"):
            logits[start : start + size] = network(tensors(inputs(index[start : start + size]))).cpu().numpy()
    return logits


def _batch(inputs: Inputs, samples: Samples) -> tuple[Batch, torch.Tensor]:
    return tensors(inputs(samples.index)), torch.as_tensor(samples.labels, dtype=torch.long, device=device())


@dataclass(frozen=True)
class _Drawer:
    """A `Draw`."""

    inputs: Inputs
    samples: Samples
    seed: int

    def __call__(self, limit: int) -> tuple[Batch, torch.Tensor]:
        return _batch(self.inputs, at_most(self.samples, limit, self.seed))

    def parts(self, limit: int | None, size: int) -> Iterator[tuple[Batch, torch.Tensor]]:
        samples = at_most(self.samples, limit, self.seed)
        return (_batch(self.inputs, samples[start : start + size]) for start in range(0, len(samples), size))


def _validate(network: Any, inputs: Inputs, samples: Samples, prior: Prior) -> dict[str, float]:
    logits = run_network(network, inputs, samples.index) + prior.shift
    pairs = zip(samples.labels.T, logits.argmax(axis=-1).T, strict=True)
    scores = measures(np.stack([confusion(*pair, network.shape.classes) for pair in pairs]))
    return {
        "validation_loss": cross_entropy(torch.from_numpy(logits), torch.from_numpy(samples.labels).long()).item(),
        "validation_accuracy": float(scores["accuracy"].mean()),
        "validation_macro_f1": float(scores["macro_f1"].mean()),
    }


def _train(network: Network, inputs: Inputs, samples: Samples, prior: Prior, job: Job) -> Curve:
    settings = network.settings
    validation = job.prepared.split.validation
    watched = at_most(validation, CURVE_SAMPLES, seed=0)
    draw = _Drawer(inputs, samples, job.seed)
    network.to(device()).before_training(draw)
    curve: Curve = []
    if settings.epochs:
        descent = Descent(
            module=network,
            optimizer=network.optimizer(),
            epochs=settings.epochs,
            batches=partial(epoch_batches, len(samples), settings),
            loss=lambda rows: network.loss(*_batch(inputs, samples[rows])),
            rate=partial(rate_factor, settings),
            validate=partial(_validate, inputs=inputs, samples=watched, prior=prior) if len(watched) else None,
            keep=settings.keep,
        )
        curve = descend(descent, job.seed, job.checkpoint)
    torch.manual_seed(job.seed)
    network.eval().after_training(draw, _Drawer(inputs, validation, job.seed) if len(validation) else None)
    return curve


@dataclass(frozen=True, kw_only=True)
class NetworkPredictor(Predictor):
    """`of` gives the predictor of one architecture."""

    architecture: ClassVar[type[Network]]
    settings: ModelSettings
    network: Network
    modalities: dict[str, Modality]
    prior: Prior
    cache: EmbeddingCache | None = None

    @staticmethod
    @lru_cache
    def of(architecture: type[Network]) -> "type[NetworkPredictor]":
        """A subclass with the architecture's settings and defaults."""
        own = {"architecture": architecture, "Settings": architecture.Settings, "defaults": architecture.defaults}
        return type(f"{architecture.__name__}Predictor", (NetworkPredictor,), own)

    def __reduce__(self) -> tuple[Any, ...]:
        """A subclass from `of` has no name to be imported by, and scikit-learn pickles its estimators."""
        return _restore, (self.architecture, dict(vars(self)))

    @classmethod
    def fit(cls, job: Job) -> Fit:
        task = job.prepared.task
        prepared = replace(job.prepared, data=task.before_test(job.prepared.data, job.prepared.split))
        modalities, inputs = augment(prepared, job.settings, job.cache)
        samples, prior = job.training_samples()
        shape = Shape(
            inputs={key: array.shape[1:] for key, array in inputs(samples.index[:1]).items()},
            classes=len(task.classes),
            horizons_min=task.horizons_min,
            sites=len(task.sites),
            steps_per_day=task.steps_per_day,
            tables={key: table for modality in modalities.values() for key, table in modality.tables().items()},
        )
        with torch.random.fork_rng():
            torch.manual_seed(job.seed)
            network = cls.architecture.build(shape, job.settings)
            curve = _train(network, inputs, samples, prior, job)
        predictor = cls(settings=job.settings, network=network, modalities=modalities, prior=prior, cache=job.cache)
        return Fit(predictor, len(samples), curve)

    def inputs(self, task: Task, data: Any) -> Inputs:
        """The network's inputs, with those of its modalities."""
        inputs = task.inputs(data, self.settings)
        for modality in self.modalities.values():
            inputs = modality.attach(data, inputs, self.cache or EmbeddingCache.default())
        return inputs

    def predict(self, task: Task, data: Any, index: np.ndarray) -> Forecast:
        logits = run_network(self.network, self.inputs(task, data), index)
        logits += self.prior.shift
        return Forecast(logits)

    def files(self) -> Files:
        files = {WEIGHTS: weights_bytes(self.network)}
        for stem, record in {"shape": self.network.shape, "prior": self.prior, **self.modalities}.items():
            files |= record_files(record, stem)
        return files

    @classmethod
    def from_files(cls, files: Files, settings: Any) -> Self:
        with torch.random.fork_rng():
            network = cls.architecture.build(read_record(Shape, files, "shape"), settings)
        load_weights(network, files[WEIGHTS])
        wanted = modality_types(settings)
        modalities = {name: read_record(kind, files, name) for name, kind in wanted.items() if f"{name}.json" in files}
        return cls(settings=settings, network=network, modalities=modalities, prior=read_record(Prior, files, "prior"))

    def frame_faults(self, data: Any, index: np.ndarray) -> np.ndarray:
        faults = super().frame_faults(data, index)
        for modality in self.modalities.values():
            faults = np.maximum(faults, modality.faults(data, index, self.cache or EmbeddingCache.default()))
        return faults

    def answers(self, horizon_min: int | None) -> bool:
        return self.network.answers(horizon_min)

    def refit_settings(self, curve: Curve) -> ModelSettings:
        """As many epochs as were best, where the best is kept."""
        if self.settings.keep != "best" or not curve:
            return self.settings
        best = int(np.argmin([point["validation_loss"] for point in curve]))
        return self.settings.model_copy(update={"epochs": best + 1})

    def with_cache(self, cache: EmbeddingCache) -> Self:
        return replace(self, cache=cache)

    def cost(self, task: Task, data: Any, index: np.ndarray) -> tuple[int, int]:
        return parameters(self.network), multiply_adds(self.network, self.inputs(task, data), index)


def _restore(architecture: Any, fields: dict[str, Any]) -> NetworkPredictor:
    return NetworkPredictor.of(architecture)(**fields)

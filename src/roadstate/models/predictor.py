"""What every model is to generic code, be it a network, trees or a rule. N samples, H horizons, K classes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import PositiveInt

from roadstate.features.blocks import InputSettings
from roadstate.features.embeddings import EmbeddingCache
from roadstate.records import Array, Files
from roadstate.tasks.base import Task
from roadstate.tasks.preparation import Prepared
from roadstate.tasks.samples import Samples
from roadstate.tasks.sampling import at_most, prior_shift, undersample
from roadstate.training.calibration import Calibration, softmax
from roadstate.training.samplers import Curve

LEVELS = (0.1, 0.5, 0.9)
"""The quantiles of a forecast value: the median, between the ends of the 80% interval."""


class PredictorSettings(InputSettings):
    """What any model can be told. Each adds its own settings."""

    max_samples: PositiveInt | None = None
    """A cap on the training samples that are used at all."""
    per_class: PositiveInt | None = None
    """Undersample the training data to this many a class."""
    correct_prior: bool = True
    """Undo the shift that undersampling gives the classes."""
    calibrate: bool = True
    """Fit the probabilities and the decision rule on validation data."""
    supplements: bool = False
    """Also fit what the task adds to any model: for road surfaces, the road's temperature and the coming weather."""
    predict_batch: PositiveInt = 512

    @property
    def reads_fields(self) -> bool:
        """Whether a model with these settings looks at the data's fields, so that new data must have them."""
        return True


@dataclass(frozen=True)
class Forecast:
    """A model's answers. NaN stands where it has none."""

    logits: np.ndarray
    """[N, H, K] float32"""
    quantiles: np.ndarray | None = None
    """[N, H, len(LEVELS)] float32, of the task's target value and in its unit."""

    def probabilities(self) -> np.ndarray:
        """[N, H, K]"""
        return softmax(self.logits)


@dataclass(frozen=True)
class Prior:
    """What gives the true class shares back to a model that learned from undersampled data."""

    shift: Array
    """[H, K], added to its logits."""


@dataclass(frozen=True, kw_only=True)
class Job:
    """One fit that is to be done."""

    prepared: Prepared
    """A refit has no validation samples."""
    settings: Any
    """Of the predictor's own `Settings`."""
    seed: int
    cache: EmbeddingCache
    checkpoint: Path | None = None
    """A file of this very job, from which it may resume."""
    first: "Predictor | None" = None
    """In a refit, the first fit, with whatever validation data chose."""

    def training_samples(self) -> tuple[Samples, Prior]:
        """The training samples within the settings' caps."""
        split = self.prepared.split
        samples = undersample(split.train, self.settings.per_class, self.seed)
        shift = np.zeros(split.counts.shape, np.float32)
        if self.settings.correct_prior:
            shift[:] = prior_shift(split.counts, samples.counts(len(self.prepared.task.classes)))
        return at_most(samples, self.settings.max_samples, self.seed), Prior(shift)


@dataclass(frozen=True)
class Fit:
    """A job's outcome."""

    predictor: "Predictor"
    samples: int
    """The count of training samples that it used."""
    curve: Curve = field(default_factory=list)


class Predictor(ABC):
    """A fitted way to answer. A sample's answer never depends on which others are asked for with it."""

    Settings: ClassVar[type[PredictorSettings]] = PredictorSettings
    defaults: ClassVar[dict[str, dict[str, Any]]] = {}
    """The tasks that it runs on, each with the settings that differ there."""
    rule: ClassVar[str] = ""
    """For a baseline that is a fixed rule: what it expects, in a few words. It needs one run, whatever the seeds."""
    always_refits: ClassVar[bool] = False
    """It is fitted again with the validation part, even on a task that could spare that."""

    learns_classes: ClassVar[bool] = True
    """False for a model that learns a value, and so can be fitted where the class never changes."""

    settings: PredictorSettings

    @classmethod
    @abstractmethod
    def fit(cls, job: Job) -> Fit:
        """Learn from the job's training part. Its validation part may choose, and its test part is never read."""

    @abstractmethod
    def predict(self, task: Task, data: Any, index: np.ndarray) -> Forecast:
        """Answer for the samples `index` of any data of the task."""

    @abstractmethod
    def files(self) -> Files:
        """All that it has learned, for the model folder: JSON, safetensors or plain text, and never a pickle."""

    @classmethod
    @abstractmethod
    def from_files(cls, files: Files, settings: Any) -> Self:
        """The reverse of `files`."""

    def notes(self, data: Any) -> list[str]:
        """What a reader should know of how it answers for this data."""
        return []

    def look_back(self, task: Task) -> int:
        """No reading more than so many steps before t can change an answer."""
        return task.look_back(self.settings)

    def frame_faults(self, data: Any, index: np.ndarray) -> np.ndarray:
        """[N]: what is wrong with the frame that it would look at, into `looks.FAULTS`; 0 where nothing is."""
        return np.zeros(len(index), np.int8)

    def answers(self, horizon_min: int | None) -> bool:
        """Whether it has an answer at this horizon."""
        return True

    def fit_calibration(self, logits: np.ndarray, labels: np.ndarray, counts: np.ndarray | None) -> Calibration:
        """From its answers for validation samples; see `Calibration.fit`."""
        return Calibration.fit(logits, labels, counts)

    def refit_settings(self, curve: Curve) -> PredictorSettings:
        """The settings for a second fit with no validation data, given what the first showed."""
        return self.settings

    def members(self) -> tuple["Predictor", ...]:
        """The predictors that it is made of."""
        return (self,)

    def with_cache(self, cache: EmbeddingCache) -> Self:
        """The same predictor, looking for embeddings of texts and frames in this cache."""
        return self

    def cost(self, task: Task, data: Any, index: np.ndarray) -> tuple[int, int]:
        """Its weights that are learned by gradient, and the multiply-adds for one sample."""
        return 0, 0

"""A fitted model: a network with all that it needs to answer for raw data."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from roadstate.data.types import About, Data, TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.blocks import Inputs
from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.modality import Modality
from roadstate.models.network import ModelSettings, Network
from roadstate.records import Array
from roadstate.tasks.base import Task
from roadstate.tasks.seen import Seen
from roadstate.tasks.timeline import check_step
from roadstate.training.calibration import Calibration
from roadstate.training.device import run_network
from roadstate.training.loop import Curve


@dataclass(frozen=True, kw_only=True)
class Training:
    """How a model came about, and what was fitted beside its weights."""

    name: str
    seed: int
    about: About
    samples: int
    """The count of training samples, after any cap or undersampling."""
    prior_shift: Array
    """[H, K], added to the network's logits."""
    calibration: Calibration
    seen: Seen
    curve: Curve = field(default_factory=list)
    validation: list[dict[str, float]] = field(default_factory=list)
    """The validation scores at each horizon: the ones to tune by."""


@dataclass(frozen=True, kw_only=True)
class Model:
    """What `fit_model` returns and a model folder holds."""

    task: Task
    modalities: dict[str, Modality]
    network: Network
    training: Training
    cache: EmbeddingCache | None = None

    @property
    def name(self) -> str:
        """Its name in the registry."""
        return self.training.name

    @property
    def settings(self) -> ModelSettings:
        """All of them, defaults included."""
        return self.network.settings

    @property
    def calibration(self) -> Calibration:
        """The decision rule and the alarm levels."""
        return self.training.calibration

    @property
    def answers(self) -> np.ndarray:
        """[H] bool: the horizons that it has an answer for."""
        horizons: tuple[Any, ...] = self.task.horizons_min or (None,)
        return np.array([self.network.answers(minutes) for minutes in horizons])

    def check(self, data: Data) -> None:
        """Refuse data of another task, or on another grid."""
        if data.task != self.task.name:
            raise RoadstateError(
                f"The model is for {self.task.name}, but {data.about.name} is {data.task} data. Fit a model on it."
            )
        if isinstance(data, TimeTable):
            check_step(self.task, data)

    def inputs(self, data: Data) -> Inputs:
        """The network's inputs for any data of the model's task."""
        self.check(data)
        inputs = self.task.inputs(data, self.settings)
        for modality in self.modalities.values():
            inputs = modality.attach(data, inputs, self.cache or EmbeddingCache.default())
        return inputs

    def probabilities(self, data: Data, index: np.ndarray) -> np.ndarray:
        """[N, H, K], calibrated, for the samples `index`."""
        logits = run_network(self.network, self.inputs(data), index)
        logits += self.training.prior_shift
        return self.calibration.probabilities(logits)

"""What a modality is to the training loop: fitted state that adds entries to a batch."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from roadstate.features.blocks import Arrays, Inputs
from roadstate.features.embeddings import EmbeddingCache
from roadstate.settings import Settings
from roadstate.tasks.base import Task


class ModalitySettings(Settings):
    """The part of a model's settings that asks for modalities."""

    def modalities(self) -> tuple[str, ...]:
        """The modalities that these settings need, as `module:Class` below `roadstate.modalities`."""
        return ()


@dataclass(frozen=True, kw_only=True)
class Modality(ABC):
    """It is stored whole in the model folder."""

    @classmethod
    @abstractmethod
    def fit(
        cls, task: Task, data: Any, inputs: Inputs, train: np.ndarray, settings: Any, cache: EmbeddingCache
    ) -> Self | None:
        """Fit on the samples `train`. None if the data does not have this modality."""

    @abstractmethod
    def attach(self, data: Any, inputs: Inputs, cache: EmbeddingCache) -> Inputs:
        """`inputs`, with this modality's entries added to each batch."""

    def tables(self) -> Arrays:
        """The fixed tables that those entries point into."""
        return {}

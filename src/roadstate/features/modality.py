"""What a modality is to the training loop: fitted state that adds entries to a batch."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np

from roadstate.features.blocks import Arrays, Inputs
from roadstate.features.embeddings import EmbeddingCache
from roadstate.settings import Settings

MODALITIES = {"text": "roadstate.features.text.modality:Text", "frames": "roadstate.features.frames.modality:Frames"}


class ModalitySettings(Settings):
    """The part of a model's settings that asks for modalities."""

    def modalities(self) -> tuple[str, ...]:
        """The modalities that these settings need, by their names in MODALITIES."""
        return ()


@dataclass(frozen=True, kw_only=True)
class Modality(ABC):
    """It is stored whole in the model folder."""

    @classmethod
    @abstractmethod
    def fit(cls, data: Any, inputs: Inputs, train: np.ndarray, settings: Any, cache: EmbeddingCache) -> Self | None:
        """Fit on the samples `train`. None if the data does not have this modality."""

    @abstractmethod
    def attach(self, data: Any, inputs: Inputs, cache: EmbeddingCache) -> Inputs:
        """`inputs`, with this modality's entries added to each batch."""

    def faults(self, data: Any, index: np.ndarray, cache: EmbeddingCache) -> np.ndarray:
        """[N]: what is wrong with each sample's frame, into `looks.FAULTS`; 0 where nothing is."""
        return np.zeros(len(index), np.int8)

    def tables(self) -> Arrays:
        """The fixed tables that those entries point into."""
        return {}


def modality_types(settings: Settings) -> dict[str, type[Modality]]:
    """The modalities that a model's settings ask for, by name."""
    names = settings.modalities() if isinstance(settings, ModalitySettings) else ()
    return {name: resolve_name(MODALITIES[name]) for name in names}


def fit_modalities(
    data: Any, inputs: Inputs, train: np.ndarray, settings: Settings, cache: EmbeddingCache
) -> tuple[dict[str, Modality], Inputs]:
    """Fit those that the settings ask for and the data has, and return them with the whole inputs."""
    fitted = {}
    for name, kind in modality_types(settings).items():
        if modality := kind.fit(data, inputs, train, settings, cache):
            fitted[name] = modality
            inputs = modality.attach(data, inputs, cache)
    return fitted, inputs

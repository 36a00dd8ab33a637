"""What a task provides: labels, a split, fitted preprocessing, and batches. B samples, H horizons, K classes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import PositiveInt

from roadstate.features.blocks import Inputs, InputSettings
from roadstate.records import Array
from roadstate.settings import Settings


class TaskSettings(Settings):
    """How a task's samples are made. They are the same for every model."""

    horizons_min: tuple[int, ...] | None = None
    """The task's own by default."""
    undersample: PositiveInt | None = None
    """The most training samples of any one class."""


@dataclass(frozen=True, kw_only=True)
class Labels:
    """The class of every case, or of every site at every step."""

    classes: tuple[str, ...]
    codes: Array
    """[N] or [T, S] int16 or int8 into `classes`; -1 where there is none."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Samples:
    """Samples by index, with what is to be predicted for each."""

    index: Array
    """[N] int64: a case's number, or `t * S + s`."""
    labels: Array
    """[N, H]; -1 where a horizon is not scored."""

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: np.ndarray | slice) -> "Samples":
        return Samples(self.index[rows], self.labels[rows])

    def __add__(self, other: "Samples") -> "Samples":
        return Samples(np.concatenate([self.index, other.index]), np.concatenate([self.labels, other.labels]))

    def counts(self, classes: int) -> np.ndarray:
        """[H, K]: the samples of each class at each horizon."""
        return np.stack([np.bincount(column[column >= 0], minlength=classes) for column in self.labels.T])


@dataclass(frozen=True, kw_only=True)
class Split:
    """The samples to learn from, to choose by, and to report on."""

    train: Samples
    validation: Samples
    test: Samples
    counts: Array
    """[H, K]: the training classes before any undersampling."""


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """A task's fitted preprocessing. It is stored whole in the model folder."""

    name: ClassVar[str]
    classes: tuple[str, ...]
    """For a time table, the first is the clear road."""
    horizons_min: tuple[int, ...]
    """Empty for series."""
    sites: tuple[str, ...] = ()
    """A batch's `site` is 1 + the position here, and 0 for a site that is new."""
    steps_per_day: float

    @classmethod
    @abstractmethod
    def label(cls, data: Any) -> Labels:
        """Label data that no model has been fitted on yet."""

    @classmethod
    @abstractmethod
    def split(cls, data: Any, labels: Labels, settings: TaskSettings) -> Split:
        """Split by the task's protocol."""

    @classmethod
    @abstractmethod
    def fit(cls, data: Any, labels: Labels, split: Split, settings: TaskSettings) -> Self:
        """Fit scalers, vocabularies and the like, on the training part alone."""

    @abstractmethod
    def codes(self, data: Any) -> np.ndarray:
        """Label any data by the fitted rules, as `Labels.codes`."""

    @abstractmethod
    def inputs(self, data: Any, settings: InputSettings) -> Inputs:
        """Prepare any data for the model, or refuse data of another shape. No input lies after its t.

        Series and congestion give `values` [B, C, L], standardised and without gaps, `context` [B, F],
        where F is 0 without context, and `start` [B], the first step's place in the day, in steps.
        Time tables give `site` [B] and `current` [B], the class at t or -1.
        """

"""What a supplement is to generic code."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

import numpy as np

from roadstate.models.predictor import Forecast
from roadstate.records import Files
from roadstate.tasks.preparation import Prepared


@dataclass(frozen=True, kw_only=True)
class SupplementJob:
    """One supplement that is to be fitted."""

    prepared: Prepared
    """A refit has no validation samples."""
    forecast: Callable[[Any, np.ndarray], Forecast]
    """The answers of the model so far, for some data and samples of it."""
    seed: int
    first: Any = None
    """In a refit, the first fit of this supplement, with whatever validation data chose."""


class Supplement(ABC):
    """It adds to a model's answers, or corrects them, whatever kind of model that is."""

    reads_forecast: ClassVar[bool] = False
    """It is what lets a model use a weather forecast."""

    @classmethod
    @abstractmethod
    def fit(cls, job: SupplementJob) -> Self | None:
        """None where the data gives it nothing to learn."""

    @abstractmethod
    def apply(self, task: Any, data: Any, index: np.ndarray, forecast: Forecast) -> Forecast:
        """The answers for the samples `index`, given those of the model so far."""

    @abstractmethod
    def look_back(self, task: Any) -> int:
        """No reading more than so many steps before t can change what it adds."""

    @abstractmethod
    def files(self) -> Files:
        """All that it has learned, as for a predictor."""

    @classmethod
    @abstractmethod
    def from_files(cls, files: Files) -> Self:
        """The reverse of `files`."""


def supplement_types(task: Any) -> dict[str, type[Supplement]]:
    """Those that a task asks for, by name and in the order in which they apply."""
    return {name: resolve_name(path) for name, path in task.supplements.items()}

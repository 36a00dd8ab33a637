"""All that generic code may ask of a task. N samples, H horizons, K classes.

`CaseTask` and `TimeTask` answer most of it, for independent cases and for time tables.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import PositiveInt

from roadstate.data.forecasts.channels import Purpose
from roadstate.data.types import About, Category, Site
from roadstate.errors import RoadstateError
from roadstate.features.blocks import Inputs, InputSettings
from roadstate.settings import Settings
from roadstate.tasks.samples import Groups, Labels, Samples, Seen, Split

if TYPE_CHECKING:
    import polars as pl

    from roadstate.tasks.answers import Rows


class TaskSettings(Settings):
    """How a task's samples are made. They are the same for every model."""

    horizons_min: tuple[int, ...] | None = None
    """The task's own by default."""
    undersample: PositiveInt | None = None
    """The most training samples of any one class."""


@dataclass(frozen=True)
class Part:
    """Some of the samples that are asked for, with as much of the data as they need."""

    rows: np.ndarray
    """Their places among all."""
    data: Any
    index: np.ndarray
    """Their indices in this `data`."""


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """A kind of question, with its fitted preprocessing. Its fields are stored in the model folder."""

    name: ClassVar[str]
    reads: ClassVar[str]
    """The kind of data that it takes, as the data's own `task` names it."""
    data_type: ClassVar[type]
    default_model: ClassVar[str]
    spares_validation: ClassVar[bool]
    """Validation samples are many, so they can fit class weights and need never be trained on."""
    views: ClassVar[str]
    """`module:Class` of its `reporting.views.base.Views`. By name, so that a change to a page retrains nothing."""
    requests: ClassVar[str]
    """`module:Class` of its `operations.requests.base.Requests`, for serving through MLflow."""
    supplements: ClassVar[dict[str, str]] = {}
    """By name, the `module:Class` of each `models.supplements.base.Supplement` that a model may have."""

    classes: tuple[str, ...]
    """For a time table, the first is the clear road."""
    horizons_min: tuple[int, ...]
    """Empty for cases."""
    sites: tuple[str, ...] = ()
    """A batch's `site` is 1 + the position here, and 0 for a site that is new."""
    steps_per_day: float

    @property
    def horizons(self) -> tuple[int | None, ...]:
        """The minutes of each of the H answers. A case has one answer, for no time."""
        return self.horizons_min or (None,)

    # Fitting

    @classmethod
    @abstractmethod
    def label(cls, data: Any) -> Labels:
        """Label data that no model has been fitted on yet, or refuse data with nothing to learn."""

    @classmethod
    def preview_labels(cls, data: Any) -> Labels:
        """As `label`, but for `inspect`, which also shows data that could not be fitted on."""
        return cls.label(data)

    @classmethod
    @abstractmethod
    def label_table(cls, data: Any) -> "tuple[pl.DataFrame, tuple[str, ...]]":
        """What `roadstate label` writes, and the rules that applied."""

    @classmethod
    @abstractmethod
    def split(cls, data: Any, labels: Labels, settings: TaskSettings) -> Split:
        """Split by the task's protocol."""

    @classmethod
    @abstractmethod
    def fit(cls, data: Any, labels: Labels, split: Split, settings: TaskSettings) -> Self:
        """Fit scalers, vocabularies and the like, on the training part alone."""

    def with_habits(self, data: Any, split: Split) -> Self:
        """The fitted task, with a record of what its training data was like, for `check` and `statuses`."""
        return self

    @abstractmethod
    def folds(
        self, data: Any, samples: Samples, count: int, settings: InputSettings, seed: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each fold, two masks [N]: the samples that it holds out, and all that it may not train on."""

    def before_test(self, data: Any, split: Split) -> Any:
        """The part of the data that training needs. Its samples keep their indices."""
        return data

    def notes(self) -> tuple[str, ...]:
        """What fitting found that the user should know."""
        return ()

    # Inputs and targets

    @abstractmethod
    def inputs(self, data: Any, settings: InputSettings) -> Inputs:
        """Prepare any data for a model, or refuse data of another shape. No input lies after its t."""

    def look_back(self, settings: InputSettings) -> int:
        """The steps before t that `inputs` reads."""
        return 0

    def parts(self, data: Any, index: np.ndarray, look_back: int) -> Iterator[Part]:
        """Samples are answered for in these parts, which bounds the memory that their features take."""
        yield Part(np.arange(len(index)), data, index)

    def with_forecast(self, data: Any, path: Path, purpose: Purpose = "latest") -> Any:
        """The data with the weather forecast of this file."""
        raise RoadstateError(f"A weather forecast is for road surfaces, not for {self.name}. Leave --forecast out.")

    @property
    def own_look_back(self) -> int:
        """The steps before t that its classes and statuses depend on, whatever the model."""
        return 0

    def has_classes(self, data: Any, index: np.ndarray) -> np.ndarray:
        """[N] bool: the classes are defined for the sample. Where they are not, only a value can be forecast."""
        return np.ones(len(index), bool)

    @abstractmethod
    def codes(self, data: Any) -> np.ndarray:
        """Label any data by the fitted rules, as `Labels.codes`."""

    def current(self, data: Any, index: np.ndarray) -> np.ndarray | None:
        """[N]: the class at t, or -1. None for samples that have no present state."""
        return None

    def target_values(self, data: Any, index: np.ndarray) -> np.ndarray | None:
        """[N, H]: the value that is forecast beside the class, NaN where unknown. None if there is no such value."""
        return None

    # Scoring

    @abstractmethod
    def labelled_samples(self, data: Any) -> Samples:
        """Every sample that can be scored."""

    @abstractmethod
    def seen(self, data: Any, split: Split) -> Seen:
        """A record of all but the test part."""

    @abstractmethod
    def was_seen(self, seen: Seen, data: Any, index: np.ndarray) -> np.ndarray:
        """[N] bool: a model with this record was fitted on the sample or on its label."""

    @abstractmethod
    def is_newer(self, seen: Seen, data: Any, index: np.ndarray) -> np.ndarray:
        """[N] bool: the sample is none of the record's, and none of the record's comes after it."""

    @abstractmethod
    def blocks(self, data: Any, index: np.ndarray, at_least: int = 1) -> Groups:
        """What a bootstrap draws as one. Smaller blocks stand in where the usual ones are too few."""

    def slices(self, data: Any, index: np.ndarray) -> dict[str, Groups]:
        """The ways in which scores are broken down, by name."""
        return {}

    @abstractmethod
    def quantities(self, data: Any) -> dict[str, np.ndarray | Category]:
        """What drift is measured on, the class included. The first axis of each is the samples."""

    @abstractmethod
    def check_related(self, data: Any) -> None:
        """Refuse data that has nothing in common with what was fitted on, as a rival model's data must."""

    # Predicting

    @abstractmethod
    def check(self, data: Any, fitted_on: About) -> None:
        """Refuse data of the task's kind that the model cannot answer for."""

    def check_fields(self, data: Any, fitted_on: About) -> None:  # noqa: B027
        """Refuse data whose fields are not those that were fitted on. Only a model that reads them asks."""

    @abstractmethod
    def every_sample(self, data: Any) -> np.ndarray:
        """The indices that `predict` answers for."""

    def latest(self, data: Any, look_back: int) -> tuple[Any, np.ndarray]:
        """For `predict --latest`: as little of the data as is needed, and the indices in it."""
        return data, self.every_sample(data)

    def until_present(self, data: Any) -> Any:
        """The data without any readings that are ahead of its present."""
        return data

    @abstractmethod
    def statuses(self, data: Any, index: np.ndarray, settings: InputSettings) -> np.ndarray:
        """[N] int8 into `status.STATUSES`."""

    def reasons(self, data: Any, index: np.ndarray) -> list[str] | None:
        """[N]: what stands out in each sample's readings, in words that go with a warning."""
        return None

    def frame_statuses(self, data: Any, index: np.ndarray, faults: np.ndarray) -> np.ndarray:
        """[N] into `status.STATUSES`, for samples whose frame has one of `looks.FAULTS`. OK leaves a status be."""
        raise NotImplementedError

    @abstractmethod
    def keys(self, data: Any, index: np.ndarray, column: np.ndarray) -> "dict[str, pl.Series]":
        """The columns that tell apart the answers for the samples `index` at the horizons `column`."""

    def measured(self, data: Any, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[N] each: the class that was last read, and the sample where it was. -1 unless it is fresh."""
        return np.full(len(index), -1, np.int8), np.full(len(index), -1)

    def answer_columns(self, data: Any, rows: "Rows") -> "dict[str, pl.Series]":
        """The columns that follow `status`."""
        return {}

    def further_columns(self, data: Any, index: np.ndarray, quantiles: np.ndarray | None) -> "dict[str, pl.Series]":
        """The last columns, [N] each: what holds for a sample at all horizons. `quantiles` is [N, H, 3]."""
        return {}

    def alert(self, data: Any, status: np.ndarray) -> str | None:
        """What must be said before all else of the latest answers, which have these statuses."""
        return None

    def answer_notes(self, data: Any, index: np.ndarray, status: np.ndarray) -> list[str]:
        """What a reader of the answers for these samples should know."""
        return []

    def sites_of(self, data: Any) -> tuple[Site, ...]:
        """The sites that the data has."""
        return ()

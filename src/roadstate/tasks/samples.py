"""Labels, samples and their split. N samples, H horizons, K classes."""

from dataclasses import dataclass

import numpy as np

from roadstate.data.types import Site
from roadstate.features.usual_week import UsualWeek
from roadstate.records import Array
from roadstate.tasks.checks.rounding import Sketches


@dataclass(frozen=True, kw_only=True)
class Labels:
    """The class of every case, or of every site at every step."""

    classes: tuple[str, ...]
    codes: Array
    """[N] or [T, S] int16 or int8 into `classes`; -1 where there is none."""
    notes: tuple[str, ...] = ()

    def counts(self) -> dict[str, int]:
        """The cases or readings of each class."""
        return {name: int(np.count_nonzero(self.codes == code)) for code, name in enumerate(self.classes)}


@dataclass(frozen=True)
class Samples:
    """Samples by index, with the class that is to be predicted for each. `Task.target_values` gives their values."""

    index: Array
    """[N] int64: a case's number, or a cell of the table's grid."""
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


@dataclass(frozen=True)
class Groups:
    """A group for each of N samples, such as its day or its site."""

    numbers: np.ndarray
    """[N], from 0 to below `count`. A sample of group -1 belongs to none."""
    count: int
    unit: str
    """What a group is, in words."""

    @classmethod
    def of(cls, keys: np.ndarray, unit: str) -> "Groups":
        """A group for each whole number that occurs in `keys` [N], in their order."""
        keys = keys - keys.min()
        ranks = np.cumsum(np.bincount(keys) > 0) - 1
        return cls(ranks[keys], int(ranks[-1]) + 1, unit)


@dataclass(frozen=True)
class Seen:
    """The cases, or the span of time, that training and validation used. A model is never scored on them."""

    cases: Array | None = None
    """A fingerprint of each."""
    sketches: Sketches | None = None
    """By which rounded copies of series are known."""
    span: Array | None = None
    """[2] datetime64: the first time, and the first t that may be scored again."""
    sites: tuple[Site, ...] = ()
    """With their names and coordinates, which later files seldom repeat."""
    usual: UsualWeek | None = None
    """The baseline that these readings give, for scoring the model on a file that lacks them."""

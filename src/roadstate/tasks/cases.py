"""What tasks share whose samples are independent cases. N cases."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl

from roadstate.data.types import Category
from roadstate.errors import RoadstateError
from roadstate.features.blocks import InputSettings
from roadstate.tasks.base import Task, TaskSettings
from roadstate.tasks.samples import Groups, Labels, Samples, Seen, Split
from roadstate.tasks.sampling import stratified_folds
from roadstate.tasks.status import OK

HELD_OUT = 5
"""One case in so many validates, and as many test where the data has no split of its own."""


def _natural(name: str) -> list[tuple[int, str]]:
    """Sorts 2 before 10."""
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", name)]


def _given_labels(data: Any) -> tuple[str, ...]:
    return data.labels or ("",) * len(data)


def _encode(data: Any, classes: tuple[str, ...]) -> np.ndarray:
    known = {name: code for code, name in enumerate(classes)} | {"": -1}
    labels = _given_labels(data)
    if strangers := set(labels) - set(known):
        raise RoadstateError(
            f"{data.about.name} has the class {min(strangers)!r}, but the training cases have only "
            f"{', '.join(classes)}. Spell it as one of those, or fit on data that has it."
        )
    return np.array([known[label] for label in labels], np.int16)


def split_cases(labels: Labels, tested: np.ndarray) -> Split:
    """Test on the labelled cases that `tested` marks, and validate on a share of each class of the rest."""
    cases = Samples(np.arange(len(tested)), labels.codes[:, None])
    labelled = labels.codes >= 0
    rest = cases[labelled & ~tested]
    held = stratified_folds(rest.labels[:, 0], HELD_OUT) == 0
    counts = rest[~held].counts(len(labels.classes))
    return Split(train=rest[~held], validation=rest[held], test=cases[labelled & tested], counts=counts)


@dataclass(frozen=True, kw_only=True)
class CaseTask(Task):
    """Its data has a length, and `labels`, `ids` and `test` as a `SeriesSet` has them."""

    spares_validation: ClassVar[bool] = False
    views: ClassVar[str] = "roadstate.reporting.views.cases:CaseViews"

    @abstractmethod
    def fingerprints(self, data: Any, index: np.ndarray) -> np.ndarray:
        """[N] uint64, by which a case is known again in another file."""

    @classmethod
    def label(cls, data: Any) -> Labels:
        labels = np.array(_given_labels(data), object)
        known = labels if data.test is None else labels[~data.test]
        classes = tuple(sorted(set(known) - {""}, key=_natural))
        if len(classes) < 2:
            found = f"only the class {classes[0]!r}" if classes else "no labels"
            raise RoadstateError(f"{data.about.name} has {found} to learn from. Give cases of two classes or more.")
        return Labels(classes=classes, codes=_encode(data, classes))

    @classmethod
    def preview_labels(cls, data: Any) -> Labels:
        """The commonest class first."""
        classes = tuple(name for name, _ in Counter(filter(None, _given_labels(data))).most_common())
        return Labels(classes=classes, codes=_encode(data, classes))

    @classmethod
    def label_table(cls, data: Any) -> tuple[pl.DataFrame, tuple[str, ...]]:
        raise RoadstateError(f"{data.about.name} holds {cls.name}, which no rule labels. Give speeds by site and time.")

    @classmethod
    def split(cls, data: Any, labels: Labels, settings: TaskSettings) -> Split:
        labelled = labels.codes >= 0
        tested = data.test
        if tested is None:
            tested = np.zeros(len(labelled), bool)
            tested[labelled] = stratified_folds(labels.codes[labelled], HELD_OUT) == 0
        split = split_cases(labels, tested)
        if not len(split.test):
            raise RoadstateError(
                f"{data.about.name} has no labelled cases to test on, among {labelled.sum()} in "
                f"{len(labels.classes)} classes. Give at least {HELD_OUT} a class, and check the label column."
            )
        return split

    def folds(
        self, data: Any, samples: Samples, count: int, settings: InputSettings, seed: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each class is dealt out evenly."""
        fold_of = stratified_folds(samples.labels[:, 0], count, seed)
        return ((fold_of == fold, fold_of == fold) for fold in range(count))

    def codes(self, data: Any) -> np.ndarray:
        return _encode(data, self.classes)

    def labelled_samples(self, data: Any) -> Samples:
        codes = self.codes(data)
        index = np.flatnonzero(codes >= 0)
        return Samples(index, codes[index, None])

    def seen(self, data: Any, split: Split) -> Seen:
        return Seen(cases=np.unique(self.fingerprints(data, (split.train + split.validation).index)))

    def was_seen(self, seen: Seen, data: Any, index: np.ndarray) -> np.ndarray:
        assert seen.cases is not None
        return np.isin(self.fingerprints(data, index), seen.cases)

    def is_newer(self, seen: Seen, data: Any, index: np.ndarray) -> np.ndarray:
        return ~self.was_seen(seen, data, index)

    def blocks(self, data: Any, index: np.ndarray, at_least: int = 1) -> Groups:
        return Groups(np.arange(len(index)), len(index), "cases")

    def quantities(self, data: Any) -> dict[str, np.ndarray | Category]:
        labels = self.preview_labels(data)
        return {"class": Category(names=labels.classes, codes=labels.codes)}

    def check_related(self, data: Any) -> None:
        if set(self.classes).isdisjoint(data.labels or ()):
            raise RoadstateError(f"{data.about.name} shares no class with the champion. Give it a `name` of its own.")

    def every_sample(self, data: Any) -> np.ndarray:
        return np.arange(len(data))

    def statuses(self, data: Any, index: np.ndarray, settings: InputSettings) -> np.ndarray:
        return np.full(len(index), OK, np.int8)

    def keys(self, data: Any, index: np.ndarray, column: np.ndarray) -> dict[str, pl.Series]:
        return {"case": pl.Series(data.ids).gather(index) if data.ids else pl.Series(index)}

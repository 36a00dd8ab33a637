"""The stills task: a class for each image. N images, B samples."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from roadstate.data.images.files import frame_digest
from roadstate.data.images.looks import UNREADABLE, describe_faults
from roadstate.data.types import About, StillSet
from roadstate.errors import RoadstateError
from roadstate.features.blocks import Arrays, Inputs, InputSettings
from roadstate.records import Array
from roadstate.tasks import status
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.cases import HELD_OUT, CaseTask
from roadstate.tasks.samples import Groups, Labels, Samples, Seen, Split
from roadstate.tasks.stills.groups import BLOCK, COPY, camera_days, group_folds, group_images, hold_out

ROUNDING = 1e-3
"""What storing a layout in half precision can add to a product."""


def _hashes(items: Iterable[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(hashlib.blake2b(item, digest_size=8).digest() for item in items), "<u8")


@dataclass(frozen=True, kw_only=True)
class StillsTask(CaseTask):
    """The image is the only input. Near-duplicates, and a camera's frames of one day, count as one case."""

    name: ClassVar[str] = "stills"
    reads: ClassVar[str] = "stills"
    data_type: ClassVar[type] = StillSet
    default_model: ClassVar[str] = "mmtransformer"
    views: ClassVar[str] = "roadstate.reporting.views.stills:StillsViews"
    requests: ClassVar[str] = "roadstate.operations.requests.stills:StillsRequests"

    layouts: Array
    """Of the images that were fitted on, by which their near-duplicates are known again."""
    likeness: float

    @classmethod
    def label(cls, data: StillSet) -> Labels:
        if data.labels is None and data.faults.all():
            faults = describe_faults(data.faults, data.ids)
            raise RoadstateError(f"{data.about.name} has no image to learn from: {faults}. Give pictures of roads.")
        if data.labels is None:
            raise RoadstateError(
                f"The images of {data.about.name} have no labels. Sort them into a folder for each class, "
                "or list them in a table frame,label."
            )
        return super().label(data)

    @classmethod
    def split(cls, data: StillSet, labels: Labels, settings: TaskSettings) -> Split:
        cases = Samples(np.arange(len(data)), labels.codes[:, None])[labels.codes >= 0]
        codes = cases.labels[:, 0]
        groups = group_images(data, labels.codes)[0][cases.index]
        if data.test is None:
            tested = hold_out(codes, groups, HELD_OUT)
        else:
            tested = np.isin(groups, groups[data.test[cases.index]])
        if tested.all() or not tested.any():
            raise RoadstateError(
                f"{data.about.name} has no images to test on that differ from those to learn from: near-duplicates, "
                "and a camera's frames of one day, stay together. Give each class from more days or places."
            )
        rest = cases[~tested]
        held = hold_out(codes[~tested], groups[~tested], HELD_OUT)
        train = rest[~held]
        return Split(train=train, validation=rest[held], test=cases[tested], counts=train.counts(len(labels.classes)))

    @classmethod
    def fit(cls, data: StillSet, labels: Labels, split: Split, settings: TaskSettings) -> Self:
        return cls(
            classes=labels.classes,
            horizons_min=(),
            steps_per_day=1,
            layouts=data.layouts[(split.train + split.validation).index].astype(np.float16),
            likeness=group_images(data, labels.codes)[1],
        )

    def _groups(self, data: StillSet, index: np.ndarray) -> np.ndarray:
        return group_images(data, self.codes(data))[0][index]

    def folds(
        self, data: StillSet, samples: Samples, count: int, settings: InputSettings, seed: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        folds = group_folds(samples.labels[:, 0], self._groups(data, samples.index), count, seed)
        return ((folds == fold, folds == fold) for fold in np.unique(folds))

    def blocks(self, data: StillSet, index: np.ndarray, at_least: int = 1) -> Groups:
        return Groups.of(self._groups(data, index), "images, with near-duplicates and a camera's day as one")

    def fingerprints(self, data: StillSet, index: np.ndarray) -> np.ndarray:
        """Of the file's content."""
        return _hashes(frame_digest(data.frame_paths[number]) or b"" for number in index)

    def seen(self, data: StillSet, split: Split) -> Seen:
        index = (split.train + split.validation).index
        days = _hashes(day.encode() for day in camera_days(data)[index] if day)
        return Seen(cases=np.union1d(self.fingerprints(data, index), days))

    def was_seen(self, seen: Seen, data: StillSet, index: np.ndarray) -> np.ndarray:
        """Also a near-duplicate of an image that was, and a frame of the same camera and day."""
        assert seen.cases is not None
        days = camera_days(data)[index]
        fitted = self.layouts.astype(np.float32).T
        parts = np.array_split(index, len(index) // BLOCK + 1)
        likeness = np.concatenate([(data.layouts[part] @ fitted).max(axis=1) for part in parts])
        is_alike = likeness >= np.where(days == "", self.likeness, COPY) + ROUNDING
        same_day = np.isin(_hashes(day.encode() for day in days), seen.cases)
        return super().was_seen(seen, data, index) | same_day | is_alike

    def frame_statuses(self, data: StillSet, index: np.ndarray, faults: np.ndarray) -> np.ndarray:
        return np.where(faults == UNREADABLE, status.UNREADABLE, status.NO_VIEW)

    def check(self, data: StillSet, fitted_on: About) -> None:
        """Any image can be looked at."""

    def inputs(self, data: StillSet, settings: InputSettings) -> Inputs:
        """The frames' modality adds the image. There are no fields beside it."""

        def gather(index: np.ndarray) -> Arrays:
            return {}

        return gather

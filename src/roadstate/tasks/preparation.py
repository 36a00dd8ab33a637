"""From data to all that training needs and that is the same for every model."""

from dataclasses import dataclass, replace
from typing import Any

from roadstate.tasks.base import Task, TaskSettings
from roadstate.tasks.registry import task_type
from roadstate.tasks.samples import Labels, Split
from roadstate.tasks.sampling import undersample


@dataclass(frozen=True)
class Prepared:
    """Data with its fitted preprocessing and its split."""

    data: Any
    task: Task
    split: Split


def encode(data: Any, labels: Labels, split: Split, settings: TaskSettings, task: str | None = None) -> Prepared:
    """Fit the preprocessing and undersample, both on the training part."""
    fitted = task_type(task or data.task).fit(data, labels, split, settings)
    fitted = fitted.with_habits(data, split)
    return Prepared(data, fitted, replace(split, train=undersample(split.train, settings.undersample, seed=0)))


def prepare(
    data: Any, settings: TaskSettings | None = None, *, task: str | None = None, everything: bool = False
) -> Prepared:
    """Label, split and encode, for the data's own task unless another is named.

    With `everything`, all samples are for training and none is held out.
    """
    settings = settings or TaskSettings()
    kind = task_type(task or data.task)
    labels = kind.label(data)
    split = kind.split(data, labels, settings)
    if everything:
        whole = split.train + split.validation + split.test
        split = Split(train=whole, validation=whole[:0], test=whole[:0], counts=whole.counts(len(labels.classes)))
    return encode(data, labels, split, settings, task)

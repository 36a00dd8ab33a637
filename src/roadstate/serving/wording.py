"""What the dashboard calls a task's classes and its value. The words are those of the page of `predict --html`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.reporting.looks import class_looks
from roadstate.reporting.views.base import views_of
from roadstate.reporting.views.timed import UNITS, TimeViews
from roadstate.tasks.status import STATUSES, UNANSWERED
from roadstate.tasks.timed import TimeTask


def plain(values: np.ndarray, digits: int) -> list[float | None]:
    """Rounded, with None for NaN."""
    return [None if value != value else value for value in values.astype(float).round(digits).tolist()]


@dataclass(frozen=True, kw_only=True)
class ShownValue:
    """The value that is forecast beside the class, in the unit of the data."""

    name: str
    unit: str
    digits: int
    factor: float
    """From the unit that the store keeps to `unit`."""

    def shown(self, values: np.ndarray) -> list[float | None]:
        """As JSON values."""
        return plain(self.factor * values.astype(float), 2)


@dataclass(frozen=True, kw_only=True)
class Wording:
    """The words of one task. A look is a mark's name and a text."""

    title: str
    trouble: str
    """What a site is that is not clear."""
    quantity: ShownValue
    classes: list[dict[str, str]]
    """The look of each class."""
    doubts: dict[str, dict[str, str]]
    """The look of each status that has no answer."""

    @classmethod
    def of(cls, task: TimeTask, data: TimeTable) -> Self:
        """From the task's views."""
        views, quantity = views_of(task), task.quantity(data)
        assert isinstance(views, TimeViews)
        value = ShownValue(
            name=views.value_name.removesuffix("s").capitalize(),
            unit=UNITS.get(quantity.unit, quantity.unit),
            digits=views.value_digits,
            factor=quantity.scale,
        )
        doubts = {
            name: {"mark": "stale" if name == "stale" else "suspect", "text": name.replace("_", " ").capitalize()}
            for name in (STATUSES[status] for status in UNANSWERED)
        }
        classes = [{"mark": mark, "text": text} for mark, text in class_looks(task.classes)]
        return cls(title=views.title, trouble=views.trouble, quantity=value, classes=classes, doubts=doubts)

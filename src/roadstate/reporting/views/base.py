"""How each task's data and answers are shown. A task names its own views."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from roadstate.data.routes import Route
from roadstate.errors import RoadstateError
from roadstate.tasks.base import Task

if TYPE_CHECKING:
    from roadstate.evaluation.comparisons import Comparison
    from roadstate.evaluation.predictions import Predictions
    from roadstate.evaluation.scoring import Scored


class Views:
    """`inspect` needs no torch, so what draws or predicts is imported where it is used."""

    sample_name = "samples"
    trouble = "affected"
    """What a site is that is not clear."""
    value_title = "Values"
    """Of the value that is forecast, in the unit that it is scored in."""
    examples_title = "Training examples, and the four planes that their images are generated from"
    """In the study's report. Empty where the examples may not be published."""
    without_frames = ""
    """What the study's report says of a data set that has no camera frames."""
    explains = False
    """Its answers can be explained and previewed, which takes a surface state and its weather."""
    value_name = "values"
    """What is forecast beside the class, in the plural."""
    value_unit = ""
    """The unit of its errors."""

    def facts(self, data: Any) -> dict[str, str]:
        """What was read, by heading."""
        return {}

    def notes(self, data: Any) -> tuple[str, ...]:
        """What only a look at the data's other files can tell."""
        return ()

    def sections(self, data: Any) -> dict[str, list[str]]:
        """Further parts of what `inspect` prints, by heading."""
        return {}

    def extent(self, data: Any, index: Any) -> dict[str, str]:
        """Where some samples begin and end, by heading."""
        return {}

    def places(self, folder: Path, scored: "Scored", against: "Comparison") -> dict[str, Any]:
        """For the report of `fit`: where and when the model errs."""
        return {}

    def checked_routes(self, routes: tuple[Route, ...], data: Any) -> tuple[Route, ...]:
        """Refuse routes that the report of `fit` could not draw."""
        raise RoadstateError(f"Routes need speeds, and {data.about.name} has none. Leave --routes out.")

    def bottlenecks(self, folder: Path, task: Any, data: Any, routes: Sequence[Route]) -> dict[str, Any]:
        """For the report of `fit`: where traffic is delayed."""
        return {}

    def page(self, predictions: "Predictions", false_alarm_rate: float) -> tuple[str, dict[str, Any]]:
        """The template of `predict --html`, and its content."""
        raise NotImplementedError


def views_of(task: Task | type[Task]) -> Views:
    """Import a task's views."""
    return resolve_name(task.views)()

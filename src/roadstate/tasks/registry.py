"""The tasks by name. A new one is a folder and a line here, or a call of `register_task`."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from roadstate.errors import unknown
from roadstate.plugins import load_plugins

if TYPE_CHECKING:
    from roadstate.tasks.base import Task

TASKS: "dict[str, str | type[Task]]" = {
    "series": "roadstate.tasks.series.task:SeriesTask",
    "congestion": "roadstate.tasks.congestion.task:CongestionTask",
    "surface": "roadstate.tasks.surface.task:SurfaceTask",
    "stills": "roadstate.tasks.stills.task:StillsTask",
}


def register_task(kind: "type[Task]") -> None:
    """Make a task from outside the package known by its `name`."""
    TASKS[kind.name] = kind


def task_type(name: str) -> "type[Task]":
    """Import a task."""
    if name not in TASKS:
        load_plugins()
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    entry = TASKS[name]
    return resolve_name(entry) if isinstance(entry, str) else entry

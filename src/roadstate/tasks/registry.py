"""The tasks by name."""

from pkgutil import resolve_name

from roadstate.errors import unknown
from roadstate.tasks.base import Task

TASKS = {
    "series": "roadstate.tasks.series.task:SeriesTask",
    "congestion": "roadstate.tasks.congestion.task:CongestionTask",
    "surface": "roadstate.tasks.surface.task:SurfaceTask",
}


def task_type(name: str) -> type[Task]:
    """Import a task."""
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return resolve_name(TASKS[name])

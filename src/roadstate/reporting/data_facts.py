"""Data in a few plain lines, for `inspect` and for the report of `fit`. Nothing here needs torch."""

from typing import Any

from roadstate.reporting.views.base import views_of
from roadstate.tasks.base import Task

LISTED_CLASSES = 30


def class_balance(counts: dict[str, int]) -> list[str]:
    """A line for each class, with its count and its share. Empty where nothing is labelled."""
    total = sum(counts.values())
    lines = [f"{name}: {count:,} ({count / total:.1%})" for name, count in counts.items() if total]
    rest = len(lines) - LISTED_CLASSES
    return lines[:LISTED_CLASSES] + ([f"and {rest:,} more classes"] if rest > 0 else [])


def data_facts(data: Any, task: Task | type[Task]) -> dict[str, str]:
    """What was read, by heading."""
    about = data.about
    name = f"{about.name} (simulated)" if about.simulated else about.name
    facts = {"Data": name, "Task": task.name, "Format": about.format} | views_of(task).facts(data)
    return {heading: fact for heading, fact in facts.items() if fact}

"""Show what was understood of some data, and what is wrong with it."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from roadstate.api.inputs import read_data, task_for
from roadstate.data.expectations import Findings, validate
from roadstate.data.readers.context import UNUSED_NOTE
from roadstate.data.types import UNUSED, About, Data
from roadstate.errors import some
from roadstate.reporting.data_facts import class_balance, data_facts
from roadstate.reporting.views.base import views_of

if TYPE_CHECKING:
    from roadstate.api.inputs import DataSource


def _columns(about: About) -> list[str]:
    """A line for each role, and then for each reason why columns are unused."""
    by_role = defaultdict(list)
    for name, role in about.columns.items():
        by_role[role].append(name)
    roles = sorted(by_role, key=lambda role: role.startswith(UNUSED))
    return [f"{some(by_role[role], 50 if role.startswith(UNUSED) else 30)}: {role}" for role in roles]


def _readings(about: About) -> list[str]:
    left_out = [f"{count:,} left out: {cause}" for cause, count in about.left_out.items()]
    return [f"{about.readings_in:,} in, {about.readings_used:,} used", *left_out] if about.readings_in else []


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """What `inspect` found. It prints as the command's text."""

    data: Data
    facts: dict[str, str]
    """Format, units, span, step, sites, gaps and the like, by heading."""
    classes: dict[str, int]
    """The readings or cases of each class."""
    notes: tuple[str, ...]
    """The rules that applied in reading and labelling, and the count of frames that cannot be used."""
    findings: Findings
    sections: dict[str, list[str]]
    """What else the task has to show, by heading."""

    def __str__(self) -> str:
        width = max(map(len, self.facts)) + 2
        lines = [f"{heading + ':':{width}}{fact}" for heading, fact in self.facts.items()]
        sections = {
            "Columns": _columns(self.data.about),
            "Readings": _readings(self.data.about),
            "Class balance": class_balance(self.classes) or ["There are no labels."],
            "Rules applied": [note for note in self.notes if not note.startswith(UNUSED_NOTE)],
            "Validation": self.findings.lines(),
            **self.sections,
        }
        for heading, entries in sections.items():
            if entries:
                lines += ["", heading, *(f"  {entry}" for entry in entries)]
        return "\n".join(lines)


def inspect(data: "DataSource", **options: Any) -> Inspection:
    """Read and validate data, with no model. Data that could not be fitted on, such as one class, is shown too.

    >>> print(inspect("speeds.csv", unit="kmh"))
    """
    table = read_data(data, options)
    task = task_for(table, options)
    views = views_of(task)
    findings = validate(table)
    labels = task.preview_labels(table)
    return Inspection(
        data=table,
        facts=data_facts(table, task),
        classes=labels.counts(),
        notes=table.about.notes + views.notes(table) + labels.notes,
        findings=findings,
        sections=views.sections(table),
    )

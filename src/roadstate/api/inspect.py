"""Show what was understood of some data, and what is wrong with it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from roadstate.api.inputs import read_data, task_for
from roadstate.data.expectations import Findings, validate
from roadstate.data.types import Data
from roadstate.reporting.data_facts import class_balance, data_facts
from roadstate.reporting.views.base import views_of

if TYPE_CHECKING:
    from roadstate.api.inputs import DataSource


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
            "Class balance": class_balance(self.classes) or ["There are no labels."],
            "Rules applied": self.notes,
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

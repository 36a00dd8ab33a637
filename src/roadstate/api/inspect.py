"""Show what was understood of some data, and what is wrong with it."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from roadstate.api.inputs import read_data
from roadstate.data.expectations import Findings, validate
from roadstate.data.surface_classes import describe_class_map
from roadstate.data.types import SURFACE_CLASSES, Data, SeriesSet, TimeTable
from roadstate.reporting.data_facts import class_balance, data_facts, frame_notes
from roadstate.tasks.congestion.task import CongestionTask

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

    def __str__(self) -> str:
        width = max(map(len, self.facts)) + 2
        lines = [f"{heading + ':':{width}}{fact}" for heading, fact in self.facts.items()]
        surface = isinstance(self.data, TimeTable) and self.data.task == "surface"
        sections = {
            "Class balance": class_balance(self.classes) or ["There are no labels."],
            "Rules applied": self.notes,
            "Validation": self.findings.lines(),
            "Class map (--class-map extends it)": describe_class_map(self.data.about.options) if surface else (),
        }
        for heading, entries in sections.items():
            if entries:
                lines += ["", heading, *(f"  {entry}" for entry in entries)]
        return "\n".join(lines)


def _counts(names: tuple[str, ...], codes: np.ndarray) -> dict[str, int]:
    return {name: int(np.count_nonzero(codes == code)) for code, name in enumerate(names)}


def inspect(data: "DataSource", **options: Any) -> Inspection:
    """Read and validate data, with no model. Data that could not be fitted on, such as one class, is shown too.

    >>> print(inspect("speeds.csv", unit="kmh"))
    """
    table = read_data(data, options)
    findings, notes = validate(table), table.about.notes + frame_notes(table)
    if isinstance(table, SeriesSet):
        classes = dict(Counter(filter(None, table.labels or ())).most_common())
    elif table.task == "congestion":
        labels = CongestionTask.label(table)
        classes, notes = _counts(labels.classes, labels.codes), notes + labels.notes
    else:
        classes = _counts(SURFACE_CLASSES, table.state)
    return Inspection(data=table, facts=data_facts(table), classes=classes, notes=notes, findings=findings)

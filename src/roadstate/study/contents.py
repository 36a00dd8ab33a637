"""What a report is made from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadstate.reporting.figures import horizon_name
from roadstate.reporting.views.base import Views, views_of
from roadstate.study.results import Group, Results, is_real
from roadstate.tasks.registry import task_type


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """One data set of the study."""

    name: str
    task: str
    credit: str
    data_docs: str
    """The path of its Data Docs, from the report."""
    models: dict[str, dict[str, Any]]
    """Each with the settings in which this run departs from the model's own."""
    sizes: dict[str, int]
    """The samples in each part of the split."""
    validation: dict[str, Any]
    """The fields of `data.expectations.Findings`."""
    texts: list[tuple[str, str]]
    """The class and the text of each example that has one."""
    pictures: dict[str, Path]
    """The figures that earlier stages drew: any of `examples`, `learned` and `rollout`."""

    @property
    def views(self) -> Views:
        """Its task's words."""
        return views_of(task_type(self.task))

    def groups(self) -> list[Group]:
        """Its models, with the task's default first."""
        return [Group(self.name, model) for model in sorted(self.models, key=task_type(self.task).default_model.__ne__)]


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """One ablation or sweep of one model."""

    name: str
    title: str
    model: str
    sweep: str | None
    """The setting that it sweeps."""
    rows: dict[str, dict[str, Group]]
    """By data set and label: the runs that stand for a variant. They may be the model's own."""


@dataclass(frozen=True, kw_only=True)
class Study:
    """All that one preset ran."""

    preset: str
    folds: int
    datasets: list[Dataset]
    experiments: list[Experiment]
    results: Results

    @property
    def departs_on_real_data(self) -> bool:
        """Whether a finding may rest on settings other than the models' own."""
        return any(any(dataset.models.values()) for dataset in self.datasets if is_real(dataset.name))


def place(dataset: str, minutes: int | None = None) -> str:
    """A data set and a horizon in a header. Simulated data is called so even if its name does not say it."""
    kind = "" if is_real(dataset) or "simulated" in dataset else "(simulated)"
    return " ".join(filter(None, [dataset, kind, horizon_name(minutes)]))

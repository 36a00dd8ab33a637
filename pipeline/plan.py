"""The `preset` section of params.yaml, typed and checked: what runs on what."""

from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, PositiveInt
from ruamel.yaml import YAML

from roadstate.data.sources import SOURCES
from roadstate.errors import RoadstateError, unknown
from roadstate.models.registry import MODELS
from roadstate.settings import Settings
from roadstate.tasks.registry import TASKS

EXPERIMENTS = Path(__file__).with_name("experiments.yaml")
Changes = dict[str, dict[str, dict[str, Any] | None] | None]
"""Settings by model and task."""


class Experiment(Settings):
    """One table or figure of the report: named variants, a sweep of one setting, or a map of features."""

    title: str
    variants: dict[str, dict[str, Any]] = Field(default_factory=dict)
    sweep: str | None = None
    values: tuple[int | float, ...] = ()
    features: NonNegativeInt = 0
    """Map so many test samples by t-SNE."""
    datasets: tuple[str, ...] | None = None
    models: tuple[str, ...] | None = None
    """These two narrow the task's `ablate` lists."""
    seeds: PositiveInt | None = None
    """Fewer than the task's."""

    def changes(self) -> dict[str, dict[str, Any]]:
        """Each variant's changes, by its name."""
        return {f"{self.sweep}={value:g}": {self.sweep: value} for value in self.values if self.sweep} | self.variants

    def covers(self, dataset: str, model: str) -> bool:
        """Whether it runs there."""
        return (self.datasets is None or dataset in self.datasets) and (self.models is None or model in self.models)


class Ablate(Settings):
    """An `ablate` stage for each of these data sets and models."""

    datasets: tuple[str, ...]
    models: tuple[str, ...]
    experiments: dict[str, dict[str, Any] | None] = Field(default_factory=dict)

    def resolved(self) -> dict[str, Experiment]:
        """The experiments of experiments.yaml, with the preset's changes."""
        known = YAML(typ="safe").load(EXPERIMENTS)
        for name, changes in self.experiments.items():
            if name not in known and "title" not in (changes or {}):
                raise unknown("experiment", name, known)
        return {name: Experiment.parse(known.get(name, {}) | (own or {})) for name, own in self.experiments.items()}


class TaskPlan(Settings):
    """Every model runs on every data set."""

    datasets: tuple[str, ...]
    models: tuple[str, ...]
    seeds: PositiveInt
    ablate: Ablate


class Preset(Settings):
    """The section as a whole."""

    name: str = Field(pattern=r"^\w[\w-]*$")
    folds: NonNegativeInt
    series: TaskPlan
    congestion: TaskPlan
    surface: TaskPlan
    settings: Changes | None = None


def _check_names(kind: str, names: Any, known: Any) -> None:
    for name in names or ():
        if name not in known:
            raise unknown(kind, name, known)


def _check_task(task: str, plan: TaskPlan) -> None:
    _check_names("data set", plan.datasets, SOURCES)
    for name in plan.datasets:
        if SOURCES[name].task != task:
            raise RoadstateError(f"{name} is {SOURCES[name].task} data. Move it there in params.yaml.")
    for part in ("datasets", "models"):
        for name in getattr(plan.ablate, part):
            if name not in getattr(plan, part):
                raise RoadstateError(f"{name} is ablated, but not in preset.{task}.{part}. Add it, or remove both.")
    for experiment in plan.ablate.resolved().values():
        _check_names("data set", experiment.datasets, SOURCES)
        _check_names("model", experiment.models, MODELS)


def read_preset(given: dict[str, Any]) -> Preset:
    """Check params.yaml, and name its first fault."""
    preset = Preset.parse(given["preset"])
    if preset.folds == 1:
        raise RoadstateError("One fold leaves nothing to train on. Set preset.folds to 0, or to 2 or more.")
    for task in TASKS:
        _check_task(task, getattr(preset, task))
    for changes in (preset.settings, given["train"]):
        _check_names("model", changes, MODELS)
        for model, by_task in (changes or {}).items():
            _check_names(f"task for {model}", by_task, TASKS)
    return preset

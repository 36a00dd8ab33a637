"""params.yaml, typed and checked: what runs on what."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveInt
from ruamel.yaml import YAML

from roadstate.data.source_entry import Source
from roadstate.data.sources import SOURCES
from roadstate.errors import RoadstateError, unknown
from roadstate.models.registry import model_class
from roadstate.settings import Settings
from roadstate.tasks.registry import task_type

EXPERIMENTS = Path(__file__).with_name("experiments.yaml")
NAME = r"^\w[\w-]*$"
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
    """The section `preset`. In the file, each task's plan stands directly under it."""

    name: str = Field(pattern=NAME)
    folds: NonNegativeInt
    tasks: dict[str, TaskPlan]
    settings: Changes | None = None


class OwnData(Settings):
    """An entry of the section `own_data`."""

    task: str
    path: str
    options: dict[str, Any] = Field(default_factory=dict)
    credit: str = "Own data."
    topic: str = ""
    background: str = ""


class Augment(Settings):
    """The section `augment`."""

    examples: PositiveInt


class Params(Settings):
    """The file as a whole."""

    preset: Preset
    own_data: dict[Annotated[str, Field(pattern=NAME)], OwnData] = Field(default_factory=dict)
    plugins: tuple[str, ...] = ()
    threads: PositiveInt
    split: dict[str, dict[str, Any]]
    encode: dict[str, dict[str, Any]]
    augment: Augment
    train: Changes | None = None

    @property
    def data_sets(self) -> dict[str, Source | OwnData]:
        """By name: the known ones, and the user's own."""
        return {**SOURCES, **self.own_data}


def _check_data_set(params: Params, name: str) -> None:
    if name not in params.data_sets:
        raise RoadstateError(f"{unknown('data set', name, params.data_sets)} Or add it to own_data in params.yaml.")


def _check_task(params: Params, task: str, plan: TaskPlan) -> None:
    reads = task_type(task).reads
    for name in plan.datasets:
        _check_data_set(params, name)
        if (own := params.data_sets[name].task) not in (task, reads):
            raise RoadstateError(f"{name} is {own} data. Move it there in params.yaml.")
    for part in ("datasets", "models"):
        for name in getattr(plan.ablate, part):
            if name not in getattr(plan, part):
                raise RoadstateError(f"{name} is ablated, but not in preset.{task}.{part}. Add it, or remove both.")
    for experiment in plan.ablate.resolved().values():
        for name in experiment.datasets or ():
            _check_data_set(params, name)
        for model in experiment.models or ():
            model_class(model)


def read_params(given: dict[str, Any]) -> Params:
    """Check params.yaml, and name its first fault. The registries refuse the names that they do not know."""
    section = given.get("preset") or {}
    general = {key: value for key, value in section.items() if key in Preset.model_fields}
    tasks = {key: value for key, value in section.items() if key not in general}
    for task in tasks:
        task_type(task)
    sections = {key: value for key, value in given.items() if key in Params.model_fields}
    params = Params.parse(sections | {"preset": general | {"tasks": tasks}})
    if params.preset.folds == 1:
        raise RoadstateError("One fold leaves nothing to train on. Set preset.folds to 0, or to 2 or more.")
    if taken := sorted(params.own_data.keys() & SOURCES.keys()):
        raise RoadstateError(f"{taken[0]} is a known data set. Give yours another name under own_data.")
    for task, plan in params.preset.tasks.items():
        _check_task(params, task, plan)
    for changes in (params.preset.settings, params.train):
        for model, by_task in (changes or {}).items():
            model_class(model)
            for task in by_task or ():
                task_type(task)
    return params

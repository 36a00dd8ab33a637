"""The recipes of the stages that have to do with a model."""

from pkgutil import resolve_name
from typing import Any

from pipeline.imports import code_of
from pipeline.plan import Params
from pipeline.stage import Recipe
from roadstate.features.blocks import InputSettings
from roadstate.features.frames.modality import FrameSettings
from roadstate.features.modality import modality_types
from roadstate.features.text.modality import TextSettings
from roadstate.models.registry import MODELS, member_names, model_class, model_settings, predictor_type, task_defaults
from roadstate.models.supplements.base import supplement_types
from roadstate.tasks.registry import task_type

PICTURES = {TextSettings: "roadstate.study.learned_images", FrameSettings: "roadstate.study.pictures"}


def _settings(params: Params, task: str, model: str, variant: dict[str, Any] | None = None) -> Any:
    """A model's defaults, changed by the preset, then by `train` in params.yaml, then by a variant."""
    changes: dict[str, Any] = {}
    for layer in (params.preset.settings, params.train):
        by_task = (layer or {}).get(model) or {}
        own = dict(by_task.get(task) or {})
        if named := own.pop("configuration", None):
            changes |= resolve_name(f"roadstate.models.networks.{named}")
        changes |= own
    return model_settings(model, task, changes | (variant or {}))


def _values(params: Params, task: str, model: str, variant: dict[str, Any] | None = None) -> dict[str, Any]:
    return _settings(params, task, model, variant).model_dump(mode="json")


def departures(params: Params, task: str, model: str) -> dict[str, Any]:
    """The settings in which params.yaml departs from the model's own."""
    defaults = model_settings(model, task).model_dump(mode="json")
    return {key: value for key, value in _values(params, task, model).items() if value != defaults[key]}


def _modules(task: str, model: str, settings: Any) -> list[str]:
    """The code that a model reaches by name, and not by an import."""
    kind = task_type(task)
    parts = [kind, *(supplement_types(kind).values() if settings.supplements else ())]
    for name in (model, *member_names(model)):
        parts += [model_class(name), predictor_type(name).fit]
    return [part.__module__ for part in parts]


def _fit_recipe(params: Params, task: str, model: str) -> Recipe:
    """All that decides a model, besides the data and the seed."""
    settings = _settings(params, task, model)
    code = code_of(["pipeline.train", *_modules(task, model, settings)])
    return {"task": task, "settings": settings.model_dump(mode="json"), "threads": params.threads, **code}


def train_recipe(params: Params, task: str, model: str) -> Recipe:
    """A fixed rule has one run, since no seed or fold can change it."""
    fit = _fit_recipe(params, task, model)
    if predictor_type(model).rule:
        return {"fit": fit, "seeds": 1, "folds": 0}
    return {"fit": fit, "seeds": params.preset.tasks[task].seeds, "folds": params.preset.folds}


def _pictures(model: str) -> list[str]:
    """The modules that draw what a model makes of its text or frames. Empty for a model with neither."""
    kinds = [predictor_type(member).Settings for member in member_names(model)]
    return [module for base, module in PICTURES.items() if any(issubclass(kind, base) for kind in kinds)]


def evaluate_recipe(params: Params, task: str, model: str) -> Recipe:
    """It holds the recipe of `train`, which names the runs."""
    pictures = _pictures(model)
    return {
        "train": train_recipe(params, task, model),
        "pictures": dict.fromkeys(pictures, params.augment.examples),
        **code_of(["pipeline.evaluate", *pictures]),
    }


def augment_recipe(params: Params, task: str) -> Recipe:
    """The first registered model with text or frames decides those, so that a longer list of models changes nothing."""
    model = next((name for name in MODELS if task in task_defaults(name) and _pictures(name)), None)
    if model is None:
        return {"model": None}
    settings = _settings(params, task, model)
    # Its other settings, such as a learning rate, change no embedding.
    groups: list[Any] = [kind for kind in type(settings).__mro__ if kind.__module__.startswith("roadstate.features.")]
    keys = {key for group in (InputSettings, *groups) for key in group.model_fields}
    modules = [part.__module__ for part in (task_type(task), *modality_types(settings).values())]
    return {
        "task": task,
        "model": model,
        "settings": settings.model_dump(mode="json", include=keys),
        "examples": params.augment.examples,
        "threads": params.threads,
        **code_of(["pipeline.augment", *modules]),
    }


def ablate_recipe(params: Params, task: str, dataset: str, model: str) -> tuple[Recipe, list[dict[str, Any]]]:
    """The variants to train, and the report's tables. There a variant points to any equal run that is planned."""
    plan = params.preset.tasks[task]
    siblings = [other for other in plan.models if model_class(other) is model_class(model)]
    known = [((name, ""), _values(params, task, name)) for name in (model, *siblings)]
    experiments = {name: one for name, one in plan.ablate.resolved().items() if one.covers(dataset, model)}
    variants: dict[str, dict[str, Any]] = {}
    modules = ["pipeline.ablate"]
    tables = []
    for name, experiment in experiments.items():
        seeds = min(experiment.seeds or plan.seeds, plan.seeds)
        rows = []
        for label, changes in experiment.changes().items():
            modules += _modules(task, model, _settings(params, task, model, changes))
            settings = _values(params, task, model, changes)
            run = next((run for run, equal in known if equal == settings), None)
            if run is None:
                run = (model, f"{name}:{label}" if label in variants else label)
                known.append((run, settings))
            owner, variant = run
            if variant:
                planned = variants.setdefault(variant, {"settings": settings, "seeds": seeds})
                planned["seeds"] = max(planned["seeds"], seeds)
            rows.append({"label": label, "model": owner, "variant": variant})
        if rows:
            about = {"name": name, "title": experiment.title, "sweep": experiment.sweep}
            tables.append(about | {"dataset": dataset, "model": model, "rows": rows})
    features = max((experiment.features for experiment in experiments.values()), default=0)
    recipe = {"fit": _fit_recipe(params, task, model), "variants": variants, "features": features, **code_of(modules)}
    return recipe, tables

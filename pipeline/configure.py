"""Write a recipe for each stage: the source that it imports and, for a model, all its settings.

Stages depend on their recipes, so that an edit reruns those that it can change and no others.
"""

from itertools import product
from pkgutil import resolve_name
from typing import Any

from pipeline.imports import source_hashes
from pipeline.plan import TaskPlan, read_preset
from pipeline.stage import RECIPES, params, run_stage, write_json
from roadstate.models.registry import MODELS, model_class, model_settings, predictor_type
from roadstate.tasks.registry import TASKS, task_type

TASK_STAGES = ("download", "validate", "label", "split", "encode", "evaluate")
READING_STAGES = ("download", "validate")
"""They do not load the task's module."""
Recipe = dict[str, Any]


def _task_module(task: str) -> str:
    return task_type(task).__module__


def settings_of(given: dict[str, Any], task: str, model: str, variant: dict[str, Any] | None = None) -> dict[str, Any]:
    """A model's defaults, changed by the preset, then by `train` in params.yaml, then by a variant."""
    changes: dict[str, Any] = {}
    for layer in (given["preset"].get("settings"), given["train"]):
        own = dict(((layer or {}).get(model) or {}).get(task) or {})
        named = own.pop("configuration", None)
        changes |= (resolve_name(f"roadstate.models.networks.{named}") if named else {}) | own
    return model_settings(model, task, changes | (variant or {})).model_dump(mode="json")


def model_recipe(given: dict[str, Any], task: str, model: str) -> Recipe:
    """All that decides a model, besides the data and the seed."""
    settings = settings_of(given, task, model)
    modules = [
        "pipeline.train",
        _task_module(task),
        model_class(model).__module__,
        predictor_type(model).fit.__module__,
    ]
    return {"settings": settings, "source": source_hashes(modules)}


def augment_recipe(given: dict[str, Any], task: str) -> Recipe:
    """Only those settings of the task's default model that decide its text or its frames."""
    from roadstate.features.blocks import InputSettings
    from roadstate.features.frames.modality import FrameSettings
    from roadstate.features.text.modality import TextSettings

    kind, settings = (
        FrameSettings if task == "surface" else TextSettings,
        settings_of(given, task, task_type(task).default_model),
    )
    kept = {key: settings[key] for key in (*InputSettings.model_fields, *kind.model_fields)}
    return {"settings": kept, "source": source_hashes(["pipeline.augment", _task_module(task), kind.__module__])}


def ablate_recipe(
    given: dict[str, Any], task: str, plan: TaskPlan, dataset: str, model: str
) -> tuple[Recipe, list[dict[str, Any]]]:
    """The variants to train, and the report's tables. There a variant points to any equal run that is planned."""
    base = model_recipe(given, task, model)
    siblings = [other for other in plan.models if MODELS[other][0] == MODELS[model][0]]
    known = [((name, ""), settings_of(given, task, name)) for name in (model, *siblings)]
    variants: dict[str, dict[str, Any]] = {}
    tables, features = [], 0
    for name, experiment in plan.ablate.resolved().items():
        if not experiment.covers(dataset, model):
            continue
        seeds, rows = min(experiment.seeds or plan.seeds, plan.seeds), []
        features = max(features, experiment.features)
        for label, changes in experiment.changes().items():
            settings = settings_of(given, task, model, changes)
            run = next((run for run, equal in known if equal == settings), None)
            if run is None:
                run = (model, f"{name}:{label}" if label in variants else label)
                known.append((run, settings))
                variants[run[1]] = {"settings": settings, "seeds": seeds}
            elif run[1]:
                variants[run[1]]["seeds"] = max(variants[run[1]]["seeds"], seeds)
            rows.append({"label": label, "model": run[0], "variant": run[1]})
        about = {"name": name, "title": experiment.title, "sweep": experiment.sweep}
        tables += [about | {"dataset": dataset, "model": model, "rows": rows}] * bool(rows)
    source = source_hashes(["pipeline.ablate"])
    return {"base": base, "variants": variants, "features": features, "source": source}, tables


def _departures(given: dict[str, Any], task: str, model: str) -> dict[str, Any]:
    defaults = model_settings(model, task).model_dump(mode="json")
    return {key: value for key, value in settings_of(given, task, model).items() if value != defaults[key]}


def configure() -> None:
    given = params()
    preset = read_preset(given)
    report: Recipe = {"preset": preset.name, "folds": preset.folds, "tasks": {}, "experiments": []}
    for task in TASKS:
        plan: TaskPlan = getattr(preset, task)
        for stage in TASK_STAGES:
            modules = [f"pipeline.{stage}", *([] if stage in READING_STAGES else [_task_module(task)])]
            write_json(RECIPES / task / f"{stage}.json", {"source": source_hashes(modules)})
        write_json(RECIPES / task / "augment.json", augment_recipe(given, task))
        for model in plan.models:
            write_json(RECIPES / task / "models" / f"{model}.json", model_recipe(given, task, model))
        for dataset, model in product(plan.ablate.datasets, plan.ablate.models):
            recipe, tables = ablate_recipe(given, task, plan, dataset, model)
            write_json(RECIPES / task / "ablate" / dataset / f"{model}.json", recipe)
            report["experiments"] += tables
        report["tasks"][task] = {
            "datasets": plan.datasets,
            "models": {model: _departures(given, task, model) for model in plan.models},
            "ablated": list(product(plan.ablate.datasets, plan.ablate.models)),
        }
    write_json(RECIPES / "report.json", report | {"source": source_hashes(["pipeline.report"])})


if __name__ == "__main__":
    run_stage(configure)

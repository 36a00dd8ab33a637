"""Write a recipe for each stage: the source that it imports and, for a model, all its settings.

Stages depend on their recipes, so that an edit reruns those that it can change and no others.
"""

from typing import Any

from pipeline.imports import source_hashes
from pipeline.stage import RECIPES, params, run_stage, write_json
from roadstate.data.sources import SOURCES
from roadstate.errors import RoadstateError, unknown
from roadstate.models.registry import DEFAULT_MODELS, MODELS, model_settings, network_type
from roadstate.tasks.registry import TASKS

TASK_STAGES = ("download", "validate", "label", "split", "encode", "augment", "evaluate", "ablate")
READING_STAGES = ("download", "validate")
"""They do not load the task's module."""


def model_recipe(task: str, model: str, variant: dict[str, Any] | None = None) -> dict[str, Any]:
    """A model's defaults, changed by the preset, then by `train` in params.yaml, then by a variant."""
    given = params()
    layers = (given["preset"].get("settings"), given["train"])
    changes = {key: value for layer in layers for key, value in ((layer or {}).get(model) or {}).get(task, {}).items()}
    modules = ["pipeline.train", TASKS[task].partition(":")[0], network_type(model).__module__]
    settings = model_settings(model, task, changes | (variant or {})).model_dump(mode="json")
    return {"settings": settings, "source": source_hashes(modules)}


def _check(given: dict[str, Any]) -> None:
    for task in TASKS:
        for name in given["preset"][task]["datasets"]:
            if name not in SOURCES:
                raise unknown("data set", name, SOURCES)
            if SOURCES[name].task != task:
                raise RoadstateError(f"{name} is {SOURCES[name].task} data. Move it there in params.yaml.")
    for model, by_task in (given["train"] or {}).items():
        if model not in MODELS:
            raise unknown("model", model, MODELS)
        for task in by_task or {}:
            if task not in TASKS:
                raise unknown(f"task in train.{model}", task, TASKS)


def configure() -> None:
    given = params()
    _check(given)
    for task, target in TASKS.items():
        default = model_recipe(task, DEFAULT_MODELS[task])
        for stage in TASK_STAGES:
            modules = [f"pipeline.{stage}", *([] if stage in READING_STAGES else [target.partition(":")[0]])]
            recipe: dict[str, Any] = {"source": source_hashes(modules)}
            if stage == "augment":
                recipe = augment_recipe(task, default["settings"], modules)
            write_json(RECIPES / task / f"{stage}.json", recipe)
        for model in given["preset"][task]["models"]:
            write_json(RECIPES / task / "models" / f"{model}.json", model_recipe(task, model))


def augment_recipe(task: str, settings: dict[str, Any], modules: list[str]) -> dict[str, Any]:
    """Only those settings of the task's default model that decide its text or its frames."""
    from roadstate.modalities.frames import FrameSettings
    from roadstate.modalities.text import TextSettings
    from roadstate.tasks.base import InputSettings

    kind = FrameSettings if task == "surface" else TextSettings
    kept = {key: settings[key] for key in (*InputSettings.model_fields, *kind.model_fields)}
    return {"settings": kept, "source": source_hashes([*modules, kind.__module__])}


if __name__ == "__main__":
    run_stage(configure)

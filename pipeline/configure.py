"""Write a recipe for each stage: its settings, the source that it imports, and the versions of its libraries.

Stages depend on their recipes, so that an edit reruns those that it can change and no others.
"""

from dataclasses import asdict
from itertools import product
from pathlib import Path

from pipeline.checksum import CHECKSUMS
from pipeline.imports import code_of, file_hash
from pipeline.model_recipes import ablate_recipe, augment_recipe, departures, evaluate_recipe, train_recipe
from pipeline.plan import OwnData, Params, read_params
from pipeline.stage import RECIPES, Recipe, read_json, recipe_path, run_stage, write_json
from pipeline.stage import params as read_file
from roadstate.data.download import BUNDLED
from roadstate.data.options import ReadOptions
from roadstate.data.source_entry import Source
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.registry import task_type


def _known_recipes(source: Source) -> dict[str, Recipe]:
    """A download is fixed by its checksums, whatever code fetches it."""
    download: Recipe = {
        "files": {
            file.name: file_hash(BUNDLED / file.name) if file.bundled else file.md5 or file.record
            for file in source.all_files
        }
    }
    if source.simulator:
        module = f"roadstate.data.simulators.{source.simulator}"
        download |= {"simulator": module, **code_of([module])}
    entry = {key: value for key, value in asdict(source).items() if key not in ("credit", "files", "sites", "extras")}
    validate = {"own": False, "entry": entry, "files": list(download["files"])}
    return {"download": download, "validate": validate | code_of(["pipeline.validate"])}


def _own_recipes(dataset: str, own: OwnData) -> dict[str, Recipe]:
    path = Path(own.path)
    options = {"task": task_type(own.task).reads, **own.options}
    validate = {
        "own": True,
        "file": path.name if path.is_file() else None,
        "options": ReadOptions.parse(options).model_dump(mode="json", exclude_defaults=True),
        "about": {"name": dataset, "topic": own.topic, "background": own.background},
    }
    return {
        "download": {"path": own.path, "files": read_json(CHECKSUMS / f"{dataset}.json")},
        "validate": validate | code_of(["pipeline.validate"]),
    }


def _task_recipes(params: Params, task: str) -> dict[str, Recipe]:
    split = params.split.get(task, {})
    settings = {"label": {}, "split": split, "encode": split | params.encode.get(task, {})}
    TaskSettings.parse(settings["encode"])
    recipes = {
        stage: {"task": task, "settings": own, **code_of([f"pipeline.{stage}", task_type(task).__module__])}
        for stage, own in settings.items()
    }
    return recipes | {"augment": augment_recipe(params, task)}


def _write_recipes(params: Params, task: str, dataset: str) -> None:
    entry = params.data_sets[dataset]
    reading = _own_recipes(dataset, entry) if isinstance(entry, OwnData) else _known_recipes(entry)
    for stage, recipe in (reading | _task_recipes(params, task)).items():
        write_json(recipe_path(dataset, stage), recipe)
    for model in params.preset.tasks[task].models:
        write_json(recipe_path(dataset, "train", model), train_recipe(params, task, model))
        write_json(recipe_path(dataset, "evaluate", model), evaluate_recipe(params, task, model))


def configure() -> None:
    params = read_params(read_file())
    report: Recipe = {"preset": params.preset.name, "folds": params.preset.folds, "tasks": {}, "experiments": []}
    for task, plan in params.preset.tasks.items():
        for dataset in plan.datasets:
            _write_recipes(params, task, dataset)
        ablated = list(product(plan.ablate.datasets, plan.ablate.models))
        for dataset, model in ablated:
            recipe, tables = ablate_recipe(params, task, dataset, model)
            write_json(recipe_path(dataset, "ablate", model), recipe)
            report["experiments"] += tables
        report["tasks"][task] = {
            "datasets": {name: params.data_sets[name].credit for name in plan.datasets},
            "models": {model: departures(params, task, model) for model in plan.models},
            "ablated": ablated,
        }
    write_json(RECIPES / "report.json", report | code_of(["pipeline.report"]))


if __name__ == "__main__":
    run_stage(configure)

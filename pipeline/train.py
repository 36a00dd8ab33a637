"""Fit one model on one data set, once for each seed."""

import shutil

from pipeline.runs import Run, each_run, fit_run, forget
from pipeline.stage import MODELS, RECIPES, params, read_json, run_stage
from roadstate.files import atomic_folder
from roadstate.models.registry import predictor_type


def planned_runs(task: str, dataset: str, model: str) -> list[Run]:
    """The runs of one `train` stage. A model with nothing to fit has only one."""
    given, recipe = params(), read_json(RECIPES / task / "models" / f"{model}.json")
    seeds, folds = (1, 0) if predictor_type(model).rule else (given["preset"][task]["seeds"], given["preset"]["folds"])
    shared = {"task": task, "dataset": dataset, "model": model, "recipe": recipe, "threads": given["threads"]}
    return [Run(**shared, seed=seed, folds=folds) for seed in range(seeds)]


def train(task: str, dataset: str, model: str) -> None:
    runs = planned_runs(task, dataset, model)
    folders = each_run(fit_run, runs)
    with atomic_folder(MODELS / dataset / model) as draft:
        for run, folder in zip(runs, folders, strict=True):
            shutil.copytree(folder, draft / f"seed-{run.seed}", ignore=shutil.ignore_patterns("*.pt", ".*"))
    forget(runs)


if __name__ == "__main__":
    run_stage(train)

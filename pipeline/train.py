"""Fit one model on one data set, once for each seed."""

import shutil

from pipeline.cluster import each_run, forget
from pipeline.runs import fit_run, planned_runs
from pipeline.stage import MODELS, read_recipe, run_stage
from roadstate.files import atomic_folder


def train(dataset: str, model: str) -> None:
    runs = planned_runs(dataset, model, read_recipe(dataset, "train", model))
    folders = each_run(fit_run, runs)
    with atomic_folder(MODELS / dataset / model) as draft:
        for run, folder in zip(runs, folders, strict=True):
            shutil.copytree(folder, draft / run.trained_folder.name, ignore=shutil.ignore_patterns("*.pt", ".*"))
    forget(runs)


if __name__ == "__main__":
    run_stage(train)

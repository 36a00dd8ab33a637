"""Undersample the training part, and fit on it the scalers and the vocabularies of the soft label encoding."""

from pipeline.stage import ENCODED, LABELS, SPLITS, load_data, read_recipe, run_stage
from roadstate.records import load_record, save_record
from roadstate.tasks import preparation
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.samples import Labels, Split


def encode(dataset: str) -> None:
    recipe = read_recipe(dataset, "encode")
    task = recipe["task"]
    labels = load_record(Labels, LABELS / dataset / "labels")
    split = load_record(Split, SPLITS / dataset / "split")
    settings = TaskSettings.parse(recipe["settings"])
    prepared = preparation.encode(load_data(task, dataset), labels, split, settings, task)
    save_record(prepared.task, ENCODED / dataset / "task")
    save_record(prepared.split, ENCODED / dataset / "split")


if __name__ == "__main__":
    run_stage(encode)

"""Undersample the training part, and fit on it the scalers and the vocabularies of the soft label encoding."""

from pipeline.stage import ENCODED, LABELS, SPLITS, load_data, params, run_stage
from roadstate.records import load_record, save_record
from roadstate.tasks import preparation
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.samples import Labels, Split


def encode(task: str, dataset: str) -> None:
    settings = TaskSettings.parse(params()["split"][task] | params()["encode"][task])
    labels, split = load_record(Labels, LABELS / dataset / "labels"), load_record(Split, SPLITS / dataset / "split")
    prepared = preparation.encode(load_data(task, dataset), labels, split, settings)
    save_record(prepared.task, ENCODED / dataset / "task")
    save_record(prepared.split, ENCODED / dataset / "split")


if __name__ == "__main__":
    run_stage(encode)

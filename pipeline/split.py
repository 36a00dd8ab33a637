"""Split a data set by its task's protocol."""

from pipeline.stage import LABELS, SPLITS, load_data, read_recipe, run_stage, write_json
from roadstate.records import load_record, save_record
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.registry import task_type
from roadstate.tasks.samples import Labels


def split(dataset: str) -> None:
    recipe = read_recipe(dataset, "split")
    task = recipe["task"]
    labels = load_record(Labels, LABELS / dataset / "labels")
    parts = task_type(task).split(load_data(task, dataset), labels, TaskSettings.parse(recipe["settings"]))
    save_record(parts, SPLITS / dataset / "split")
    sizes = {f"{part}_samples": len(getattr(parts, part)) for part in ("train", "validation", "test")}
    write_json(SPLITS / f"{dataset}.json", sizes)


if __name__ == "__main__":
    run_stage(split)

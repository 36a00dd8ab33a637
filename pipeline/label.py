"""Give each case or reading its class."""

from pipeline.stage import LABELS, load_data, read_recipe, run_stage, write_json
from roadstate.records import save_record
from roadstate.tasks.registry import task_type


def label(dataset: str) -> None:
    task = read_recipe(dataset, "label")["task"]
    labels = task_type(task).label(load_data(task, dataset))
    for note in labels.notes:
        print(note)
    save_record(labels, LABELS / dataset / "labels")
    counts = [{"class": name, "count": int((labels.codes == code).sum())} for code, name in enumerate(labels.classes)]
    write_json(LABELS / f"{dataset}.json", counts)


if __name__ == "__main__":
    run_stage(label)

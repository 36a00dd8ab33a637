"""Gather what the other stages wrote, and write the preset's report."""

from pathlib import Path
from typing import Any

from pipeline.scoring import SUMMARIES
from pipeline.stage import AUGMENTED, RECIPES, REPORTS, RESULTS, SPLITS, VALID, VALIDATION, read_json, run_stage
from roadstate.evaluation.summary import Summaries
from roadstate.records import load_record
from roadstate.study.contents import Dataset, Experiment, Study
from roadstate.study.feature_map import FEATURES, FeatureMap
from roadstate.study.results import Group, Results
from roadstate.study.write import write_report


def _dataset(name: str, task: str, plan: dict[str, Any]) -> Dataset:
    examples = AUGMENTED / name / "examples"
    # Where several models drew a picture, the preset's first comes last here, and is shown.
    folders = [examples, *(RESULTS / name / model for model in reversed(plan["models"]))]
    return Dataset(
        name=name,
        task=task,
        credit=plan["datasets"][name],
        data_docs=Path("../..", VALIDATION, name, "index.html").as_posix(),
        models=plan["models"],
        sizes=read_json(SPLITS / f"{name}.json"),
        validation=read_json(VALID / name / "findings.json"),
        texts=[(one["class"], one["text"]) for one in read_json(examples / "examples.json") if one["text"]],
        pictures={path.stem: path for folder in folders for path in folder.glob("*.png")},
    )


def _results(tasks: list[dict[str, Any]]) -> Results:
    folders = [RESULTS / name / model for task in tasks for name in task["datasets"] for model in task["models"]]
    ablated = {Group(*pair): RESULTS / pair[0] / f"{pair[1]}.ablations" for task in tasks for pair in task["ablated"]}
    runs = [run for folder in (*folders, *ablated.values()) for run in load_record(Summaries, folder / SUMMARIES).runs]
    mapped = {group: folder / FEATURES for group, folder in ablated.items() if (folder / f"{FEATURES}.json").exists()}
    return Results(runs, {group: load_record(FeatureMap, path) for group, path in mapped.items()})


def _experiments(tables: list[dict[str, Any]]) -> list[Experiment]:
    """One for each name and model, over all its data sets."""
    found: dict[tuple[str, str], Experiment] = {}
    for table in tables:
        about = {key: table[key] for key in ("name", "title", "model", "sweep")}
        experiment = found.setdefault((table["name"], table["model"]), Experiment(**about, rows={}))
        dataset = table["dataset"]
        experiment.rows[dataset] = {row["label"]: Group(dataset, row["model"], row["variant"]) for row in table["rows"]}
    names = list(dict.fromkeys(name for name, _ in found))
    return sorted(found.values(), key=lambda experiment: names.index(experiment.name))


def report() -> None:
    plan = read_json(RECIPES / "report.json")
    tasks = list(plan["tasks"].values())
    study = Study(
        preset=plan["preset"],
        folds=plan["folds"],
        datasets=[_dataset(name, task, own) for task, own in plan["tasks"].items() for name in own["datasets"]],
        experiments=_experiments(plan["experiments"]),
        results=_results(tasks),
    )
    write_report(study, REPORTS / study.preset)
    if failed := study.results.failed:
        print(f"{len(failed)} of {len(study.results.runs)} runs failed. The report lists them.")
    print(f"Wrote {REPORTS / study.preset / 'README.md'}.")


if __name__ == "__main__":
    run_stage(report)

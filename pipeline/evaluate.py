"""Score one model's runs on the test part of one data set."""

from importlib import import_module
from pathlib import Path
from typing import Any

from pipeline.cluster import each_run
from pipeline.runs import Run, load_prepared, planned_runs
from pipeline.scoring import SUMMARIES, fitted_model, metrics, score_run
from pipeline.stage import PLOTS, RESULTS, read_recipe, run_stage, write_json
from roadstate.evaluation.summary import Summaries, Summary
from roadstate.files import atomic_folder
from roadstate.records import save_record
from roadstate.reporting.figures import horizon_name
from roadstate.training import device


def evaluate_run(run: Run) -> Summary:
    """Score a run of `train`."""
    return score_run(run, run.trained_folder)


def _confusion_plot(summary: Summary) -> list[dict[str, Any]]:
    return [
        {"horizon": horizon_name(part.minutes), "true": true, "predicted": predicted}
        | {"count": count, "share": round(count / max(sum(row), 1), 4)}
        for part in summary.horizons
        for true, row in zip(summary.classes, part.confusion.tolist(), strict=True)
        for predicted, count in zip(summary.classes, row, strict=True)
    ]


def _draw_pictures(run: Run, module: str, examples: int, folder: Path) -> None:
    """The module goes by name, so that only the models that have such pictures depend on it."""
    model = fitted_model(run, run.trained_folder)
    with device.threads(run.threads):
        import_module(module).draw_pictures(model, load_prepared(run.task, run.dataset), examples, folder)


def evaluate(dataset: str, model: str) -> None:
    recipe = read_recipe(dataset, "evaluate", model)
    runs = planned_runs(dataset, model, recipe["train"])
    summaries = each_run(evaluate_run, runs)
    first = next((summary for summary in summaries if not summary.error), summaries[0])
    with atomic_folder(RESULTS / dataset / model) as draft:
        save_record(Summaries(tuple(summaries)), draft / SUMMARIES)
        if not first.error:
            for module, examples in recipe["pictures"].items():
                _draw_pictures(runs[first.seed], module, examples, draft)
    write_json(RESULTS / dataset / f"{model}.json", metrics(summaries))
    write_json(PLOTS / dataset / f"{model}-confusion.json", _confusion_plot(first))
    write_json(PLOTS / dataset / f"{model}-curve.json", [{"epoch": n} | row for n, row in enumerate(first.curve, 1)])


if __name__ == "__main__":
    run_stage(evaluate)

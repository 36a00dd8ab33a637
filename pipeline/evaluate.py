"""Score one model's runs on the test part of one data set."""

from pathlib import Path
from typing import Any

from pipeline.runs import Run, each_run, load_prepared
from pipeline.scoring import SUMMARIES, fitted_model, metrics, score_run
from pipeline.stage import MODELS, PLOTS, RESULTS, params, run_stage, write_json
from pipeline.train import planned_runs
from roadstate.evaluation.summary import Summaries, Summary
from roadstate.files import atomic_folder
from roadstate.models.registry import member_names
from roadstate.records import save_record
from roadstate.reporting.figures import horizon_name
from roadstate.study.pictures import draw_pictures
from roadstate.tasks.registry import task_type
from roadstate.training import device


def trained_folder(run: Run) -> Path:
    """Where `train` put a run."""
    return MODELS / run.dataset / run.model / f"seed-{run.seed}"


def evaluate_run(run: Run) -> Summary:
    """Score a run of `train`."""
    return score_run(run, trained_folder(run))


def _confusion_plot(summary: Summary) -> list[dict[str, Any]]:
    return [
        {"horizon": horizon_name(part.minutes), "true": true, "predicted": predicted}
        | {"count": count, "share": round(count / max(sum(row), 1), 4)}
        for part in summary.horizons
        for true, row in zip(summary.classes, part.confusion.tolist(), strict=True)
        for predicted, count in zip(summary.classes, row, strict=True)
    ]


def evaluate(task: str, dataset: str, model: str) -> None:
    runs = planned_runs(task, dataset, model)
    summaries = each_run(evaluate_run, runs)
    first = next((summary for summary in summaries if not summary.error), summaries[0])
    with atomic_folder(RESULTS / dataset / model) as draft:
        save_record(Summaries(tuple(summaries)), draft / SUMMARIES)
        if model.removesuffix("-paper") == member_names(task_type(task).default_model)[0] and not first.error:
            run = runs[first.seed]
            with device.threads(run.threads):
                fitted = fitted_model(run, trained_folder(run))
                draw_pictures(fitted, load_prepared(task, dataset), params()["augment"]["examples"], draft)
    write_json(RESULTS / dataset / f"{model}.json", metrics(summaries))
    write_json(PLOTS / dataset / f"{model}-confusion.json", _confusion_plot(first))
    write_json(PLOTS / dataset / f"{model}-curve.json", [{"epoch": n} | row for n, row in enumerate(first.curve, 1)])


if __name__ == "__main__":
    run_stage(evaluate)

"""Train and score the variants of one model on one data set, and map its features.

Finished runs stay in roadstate's home, so that a new variant trains alone and a stopped stage resumes.
"""

from functools import partial
from typing import Any

from pipeline.runs import Run, each_run, fit_run, load_prepared, outcome
from pipeline.scoring import SUMMARIES, fitted_model, metrics, score_run
from pipeline.stage import MODELS, RECIPES, RESULTS, params, read_json, run_stage, write_json
from roadstate.evaluation.summary import Summaries, Summary
from roadstate.files import atomic_folder
from roadstate.records import load_record, save_record
from roadstate.study.feature_map import FEATURES, map_features
from roadstate.tasks.preparation import Prepared
from roadstate.training import device
from roadstate.training.checkpoints import work_key


def can_differ(settings: dict[str, Any], base: dict[str, Any], prepared: Prepared) -> bool:
    """Whether settings give another model than `base` on this data."""
    idle = set()
    if prepared.task.name == "surface":
        if not getattr(prepared.data, "frame_paths", ()):
            idle |= {"inputs", "fusion"}
    elif prepared.task.name == "series" or not (settings["context"] and settings.get("numeric", True)):
        idle.add("soft_label")
    commonest = prepared.split.train.counts(len(prepared.task.classes)).max()
    if all(commonest <= (limit or commonest) for limit in (settings["per_class"], base["per_class"])):
        idle |= {"per_class"} | ({"correct_prior"} if commonest == prepared.split.counts.max() else set())
    return any(settings[key] != base[key] for key in settings.keys() - idle)


def ablate_run(source: str, run: Run) -> Summary:
    """Fit and score a run, unless this `source` has done so before."""
    folder = fit_run(run)
    kept = folder / f"summary-{source}"
    if not kept.with_suffix(".json").exists():
        save_record(score_run(run, folder), kept)
        for checkpoint in folder.glob("*.pt"):
            checkpoint.unlink()
    return load_record(Summary, kept)


def ablate(task: str, dataset: str, model: str) -> None:
    recipe, prepared = read_json(RECIPES / task / "ablate" / dataset / f"{model}.json"), load_prepared(task, dataset)
    planned = partial(Run, task=task, dataset=dataset, model=model, threads=params()["threads"])
    base = recipe["base"]
    runs = [
        planned(recipe=base | {"settings": variant["settings"]}, variant=name, seed=seed)
        for name, variant in recipe["variants"].items()
        if can_differ(variant["settings"], base["settings"], prepared)
        for seed in range(variant["seeds"])
    ]
    summaries = each_run(partial(ablate_run, work_key(recipe["source"])), runs)
    with atomic_folder(RESULTS / dataset / f"{model}.ablations") as draft:
        save_record(Summaries(tuple(summaries)), draft / SUMMARIES)
        run, folder = planned(recipe=base, seed=0), MODELS / dataset / model / "seed-0"
        if recipe["features"] and not outcome(folder)["error"]:
            with device.threads(run.threads):
                mapped = map_features(fitted_model(run, folder), prepared, recipe["features"])
            save_record(mapped, draft / FEATURES)
    names = dict.fromkeys(run.variant for run in runs)
    by_variant = {name: metrics([summary for summary in summaries if summary.variant == name]) for name in names}
    write_json(RESULTS / dataset / f"{model}.ablations.json", by_variant or metrics([]))


if __name__ == "__main__":
    run_stage(ablate)

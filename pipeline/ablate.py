"""Train and score the variants of one model on one data set, and map its features.

Finished runs stay in roadstate's home, so that a new variant trains alone and a stopped stage resumes.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pipeline.cluster import each_run
from pipeline.runs import Run, fit_run, load_prepared, outcome
from pipeline.scoring import SUMMARIES, fitted_model, metrics, score_run
from pipeline.stage import RESULTS, read_recipe, run_stage, write_json
from roadstate.evaluation.summary import Summaries, Summary
from roadstate.features.blocks import InputSettings
from roadstate.files import atomic_folder
from roadstate.records import load_record, save_record
from roadstate.study.feature_map import FEATURES, map_features
from roadstate.tasks.preparation import Prepared
from roadstate.tasks.sampling import at_most
from roadstate.training import device
from roadstate.training.checkpoints import work_key


def _same_inputs(prepared: Prepared, settings: dict[str, Any], **change: Any) -> bool:
    """Whether a change leaves the batch of some training samples as it is."""
    own = {key: settings[key] for key in InputSettings.model_fields}
    index = at_most(prepared.split.train, 256, 0).index
    before, after = (
        prepared.task.inputs(prepared.data, InputSettings.parse(chosen))(index) for chosen in (own, own | change)
    )
    return all(np.array_equal(values, after[name], equal_nan=True) for name, values in before.items())


def can_differ(settings: dict[str, Any], base: dict[str, Any], prepared: Prepared) -> bool:
    """Whether settings give another model than `base` on this data."""
    changed = {key for key in settings if settings[key] != base[key]}
    chooses_frames = "inputs" in settings
    if chooses_frames and not getattr(prepared.data, "frame_paths", ()):
        changed -= {"inputs", "fusion"}
    if "soft_label" in changed:
        takes_numbers = settings.get("numeric", True)
        if not takes_numbers or _same_inputs(prepared, settings, soft_label=base["soft_label"]):
            changed.remove("soft_label")
    commonest = prepared.split.train.counts(len(prepared.task.classes)).max()
    if all(commonest <= (limit or commonest) for limit in (settings["per_class"], base["per_class"])):
        changed.discard("per_class")
        if commonest == prepared.split.counts.max():
            changed.discard("correct_prior")
    return bool(changed)


def ablate_run(source: str, run: Run) -> Summary:
    """Fit and score a run, unless this `source` has done so before."""
    folder = fit_run(run)
    kept = folder / f"summary-{source}"
    if not kept.with_suffix(".json").exists():
        save_record(score_run(run, folder), kept)
        for checkpoint in folder.glob("*.pt"):
            checkpoint.unlink()
    return load_record(Summary, kept)


def ablate(dataset: str, model: str) -> None:
    recipe = read_recipe(dataset, "ablate", model)
    base = Run(dataset=dataset, model=model, recipe=recipe["fit"], seed=0)
    prepared = load_prepared(base.task, dataset)
    runs = [
        replace(base, recipe=base.recipe | {"settings": variant["settings"]}, variant=name, seed=seed)
        for name, variant in recipe["variants"].items()
        if can_differ(variant["settings"], base.recipe["settings"], prepared)
        for seed in range(variant["seeds"])
    ]
    summaries = each_run(partial(ablate_run, work_key(recipe["source"], recipe["libraries"])), runs)
    with atomic_folder(RESULTS / dataset / f"{model}.ablations") as draft:
        save_record(Summaries(tuple(summaries)), draft / SUMMARIES)
        if recipe["features"] and not outcome(base.trained_folder)["error"]:
            with device.threads(base.threads):
                mapped = map_features(fitted_model(base, base.trained_folder), prepared, recipe["features"])
            save_record(mapped, draft / FEATURES)
    names = dict.fromkeys(run.variant for run in runs)
    by_variant = {name: metrics([summary for summary in summaries if summary.variant == name]) for name in names}
    write_json(RESULTS / dataset / f"{model}.ablations.json", by_variant or metrics([]))


if __name__ == "__main__":
    run_stage(ablate)

"""Score a finished run on the test part."""

import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from pipeline.runs import MODEL, Run, embedding_cache, load_prepared, outcome
from pipeline.tracking import track_failure, track_scores
from roadstate.artifacts.folder import load_model
from roadstate.evaluation.scoring import score
from roadstate.evaluation.summary import Summary, summarise
from roadstate.models.model import Model
from roadstate.tasks.scores import MEASURES, VALUE_MEASURES
from roadstate.training import device

SUMMARIES = "summaries"


def fitted_model(run: Run, folder: Path) -> Model:
    """The model in a run's folder, with the embeddings that `augment` wrote."""
    model = load_model(folder / MODEL)
    return replace(model, predictor=model.predictor.with_cache(embedding_cache(run.dataset)))


def score_run(run: Run, folder: Path) -> Summary:
    """The summary of the run that `fit_run` left in `folder`, failed or not."""
    started = time.time()
    ended = outcome(folder)
    failed = Summary(dataset=run.dataset, model=run.model, variant=run.variant, seed=run.seed, error=ended["error"])
    if failed.error:
        return failed
    prepared = load_prepared(run.task, run.dataset)
    model = fitted_model(run, folder)
    with device.threads(run.threads):
        scored = score(model, prepared.data, prepared.split.test)
        if not np.isfinite(scored.probabilities[:, model.answers]).all():
            error = "Its answers for the test part are not finite. Lower lr."
            track_failure(run, started, error)
            return replace(failed, error=error)
        summary = replace(summarise(scored, run.variant), folds=ended["folds"])
    track_scores(run, started, model, folder / MODEL, summary)
    return summary


def metrics(summaries: list[Summary]) -> dict[str, float]:
    """For DVC: the means over the seeds that finished, by horizon, and the count of those that did not."""
    values: dict[str, list[float]] = {}
    for part in (part for summary in summaries for part in summary.horizons):
        for name in (*MEASURES, *VALUE_MEASURES, "onset_average_precision"):
            if name in part.row:
                key = name if part.minutes is None else f"{name}_{part.minutes}min"
                values.setdefault(key, []).append(part.row[name])
    failed = sum(summary.error is not None for summary in summaries)
    return {key: round(fmean(seeds), 6) for key, seeds in values.items()} | {"failed_runs": failed}

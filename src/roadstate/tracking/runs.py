"""Runs in MLflow. A run is written when its work has ended, so a killed process leaves none running."""

import re
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from roadstate import __version__
from roadstate.models.model import Model
from roadstate.tasks.scores import MEASURES, ONSET_MEASURES, VALUE_MEASURES
from roadstate.tracking.parent_runs import close_abandoned, nesting_tags
from roadstate.tracking.store import open_tracking, warn_if_down

KEY_TAG = "roadstate.key"
PARENT_METRICS = ("test_macro_f1", "test_accuracy", "test_mae")
LOGGED = (*MEASURES, *VALUE_MEASURES, *ONSET_MEASURES)


def git_commit() -> str | None:
    """The commit of the checkout that this code runs from, if it runs from one."""
    root = Path(__file__).parents[3]
    if not ((root / ".git").exists() and (root / "src/roadstate").exists()):
        return None
    return subprocess.run(["git", "rev-parse", "HEAD"], cwd=root, capture_output=True, text=True).stdout.strip()


def _metrics(rows: Sequence[Mapping[str, Any]], horizons: Sequence[int | None], part: str) -> dict[str, float]:
    """Each score by horizon, and its mean over them under a name that is the same for every task."""
    metrics = {}
    scores = [{name: value for name, value in row.items() if value is not None} for row in rows]
    for name in dict.fromkeys(name for row in scores for name in row if name in LOGGED):
        values = {minutes: row[name] for minutes, row in zip(horizons, scores, strict=True) if name in row}
        metrics[f"{part}_{name}"] = sum(values.values()) / len(values)
        metrics |= {f"{part}_{name}_{minutes}min": value for minutes, value in values.items() if minutes is not None}
    return metrics


class TrackedRun:
    """One model's run."""

    def __init__(self, client: Any, run_id: str, has_model: bool = False) -> None:
        self.client, self.id, self.has_model = client, run_id, has_model

    def log_metrics(self, metrics: Mapping[str, float], curve: Sequence[Mapping[str, float]] = ()) -> None:
        """Final figures, and figures by epoch."""
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        points = [Metric(f"epoch_{k}", v, now, epoch) for epoch, row in enumerate(curve, 1) for k, v in row.items()]
        self.client.log_batch(self.id, [*points, *(Metric(name, value, now, 0) for name, value in metrics.items())])

    def log_model(self, model: Model, folder: Path | None) -> None:
        """Settings, curves, validation scores, and the model folder."""
        from mlflow.entities import Param

        if folder:
            self.log_files(folder, "model")
        if self.has_model:
            return
        training = model.training
        params = {"dataset": training.about.name, "task": model.task.name, "model": model.name, "seed": training.seed}
        params |= {"samples": training.samples} | model.settings.model_dump()
        self.client.log_batch(self.id, params=[Param(name, str(value)) for name, value in params.items()])
        scored = [column for column, _ in enumerate(training.validation) if model.answers[column]]
        horizons = [model.task.horizons[column] for column in scored]
        self.log_metrics(_metrics([training.validation[i] for i in scored], horizons, "validation"), training.curve)

    def log_test(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
        """Log the rows of `Scored.rows`, with any baselines in them under their names, and return the metrics."""
        horizons = [row["horizon_min"] for row in rows]
        metrics = _metrics(rows, horizons, "test")
        for name in rows[0].get("against", ()) if rows else ():
            metrics |= _metrics([row["against"][name] for row in rows], horizons, name)
        self.log_metrics(metrics)
        return metrics

    def log_files(self, folder: Path, name: str) -> None:
        """A folder of artifacts."""
        self.client.log_artifacts(self.id, str(folder), name)


@contextmanager
def _open_run(
    name: str, tags: Mapping[str, str], started: float, key: str | None, failed: bool
) -> Iterator[TrackedRun]:
    close_abandoned()
    client, experiment = open_tracking()
    found = client.search_runs([experiment], f"tags.`{KEY_TAG}` = '{key}'", max_results=1) if key else []
    if found:
        run = found[0]
    else:
        own = {"mlflow.source.git.commit": git_commit(), "mlflow.source.name": "roadstate", "version": __version__}
        every = own | {KEY_TAG: key} | dict(tags) | nesting_tags(client, experiment)
        run = client.create_run(experiment, int(started * 1000), {k: v for k, v in every.items() if v}, name)
        # Until all of it is written, this is what it would truly be if the process ended.
        client.set_terminated(run.info.run_id, "KILLED")
    yield TrackedRun(client, run.info.run_id, has_model=run.info.status == "FINISHED")
    client.set_terminated(run.info.run_id, "FAILED" if failed else "FINISHED", run.info.end_time)


def _show_in_parent(name: str, metrics: Mapping[str, float]) -> None:
    """A flow's run lists the scores of its models, each under its name, in the letters that MLflow allows."""
    client, experiment = open_tracking()
    if parent := nesting_tags(client, experiment).get("mlflow.parentRunId"):
        prefix = re.sub(r"[^\w -]", "_", name)[:200]
        shown = {f"{prefix}/{key}": metrics[key] for key in PARENT_METRICS if key in metrics}
        TrackedRun(client, parent).log_metrics(shown)


def track(
    name: str,
    model: Model | None,
    *,
    tags: Mapping[str, str],
    started: float,
    key: str | None = None,
    folder: Path | None = None,
    figures: Path | None = None,
    rows: Sequence[Mapping[str, Any]] = (),
    metrics: Mapping[str, float] | None = None,
) -> str | None:
    """Write a run and return its id. With no model, the run failed. A run with the same hex `key` is added to.

    The work is already on disk, so a tracking server that is down costs a warning and nothing else.
    """
    with warn_if_down(f"The run {name}"):
        with _open_run(name, tags, started, key, failed=model is None) as run:
            if model:
                run.log_model(model, folder)
            run.log_metrics(metrics or {})
            if figures:
                run.log_files(figures, "figures")
            if rows:
                _show_in_parent(name, run.log_test(rows))
        return run.id
    return None

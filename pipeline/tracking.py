"""What the stages write to MLflow. Nothing here can change a result, so no stage depends on it."""

import os
import tempfile
import time
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import psutil

from roadstate.tracking.parent_runs import GROUP, PARENT
from roadstate.tracking.runs import track

if TYPE_CHECKING:
    from pipeline.runs import Run
    from roadstate.evaluation.summary import Summary
    from roadstate.models.model import Model


def name_group() -> None:
    """Nest this stage's runs in MLflow with the others of the same `dvc repro`."""
    if "DVC_STAGE" in os.environ and not {PARENT, GROUP} & os.environ.keys():
        # DVC starts a stage through a shell, which may or may not have given way to it.
        dvc = next((one for one in psutil.Process().parents() if one.cmdline()[-2:-1] != ["-c"]), psutil.Process())
        os.environ[GROUP] = time.strftime("dvc repro %Y-%m-%d %H:%M:%S", time.localtime(dvc.create_time()))


def _track(run: "Run", started: float, model: "Model | None", error: str = "", **logged: Any) -> None:
    name_group()
    tags = {"data_hash": run.data_hash, "variant": run.variant, "error": error}
    track(run.name, model, tags=tags, started=started, key=run.key, **logged)


def track_failure(run: "Run", started: float, error: str) -> None:
    """Mark the run as failed."""
    _track(run, started, None, error)


def track_fit(run: "Run", started: float, model: "Model", folder: Path, folds: list[list[dict[str, Any]]]) -> None:
    """The model, the time that it took, and its mean score in cross-validation."""
    metrics = {"fit_seconds": time.time() - started}
    if folds:
        metrics["cross_validation_macro_f1"] = fmean(row["macro_f1"] for fold in folds for row in fold)
    _track(run, started, model, folder=folder, metrics=metrics)


def track_scores(run: "Run", started: float, model: "Model", folder: Path, summary: "Summary") -> None:
    """The test scores, with their figures."""
    from roadstate.reporting import figures

    matrices = {figures.horizon_name(part.minutes): part.confusion for part in summary.horizons}
    with tempfile.TemporaryDirectory() as scratch:
        drawn = Path(scratch)
        if matrices:
            figures.save(figures.confusion_figure(matrices, summary.classes), drawn / "confusion.png")
        if matrices and summary.curve:
            figures.save(figures.curves_figure({summary.model: summary.curve}), drawn / "curves.png")
        _track(run, started, model, folder=folder, figures=drawn, rows=[part.row for part in summary.horizons])

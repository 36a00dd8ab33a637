"""Where MLflow keeps its records, and the way in."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from roadstate.errors import one_line
from roadstate.files import home

QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}
EXPERIMENT = "roadstate"
VIEW = "model-scores"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
NAME_COLUMN = "attributes.`Run Name`"
VIEW_METRICS = ("test_macro_f1", "test_accuracy", "validation_macro_f1")
logger = logging.getLogger(__name__)


def tracking_uri() -> str:
    """MLFLOW_TRACKING_URI, or a SQLite file in roadstate's home."""
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{home() / 'mlflow.db'}"


def quieten() -> None:
    """Turn MLflow's telemetry off and shorten its waits. Call it before MLflow is imported."""
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)


def store_lock() -> FileLock:
    """Hold it to create what must exist only once. Two processes that create the database at once would race."""
    return FileLock(home() / "mlflow.lock")


def _scores_view(created_ms: int) -> str:
    """A saved view with a row for each model, the newest first. The UI's own view shows no scores."""
    scores = [f"metrics.`{name}`" for name in VIEW_METRICS]
    state = {
        "searchFilter": "metrics.test_macro_f1 >= 0",
        # Sorted by their start, models would be folded away under their flows' rows.
        "orderByKey": "attributes.end_time",
        "orderByAsc": False,
        "selectedColumns": scores,
        "columnOrder": [NAME_COLUMN, *scores],
        "columnWidths": {NAME_COLUMN: 340},
        "runsHiddenMode": "SHOW_ALL",
    }
    return json.dumps({"name": "Model scores", "createdAt": created_ms, "state": json.dumps(state)})


def runs_page(ui: str, experiment: str) -> str:
    """The address of the runs with their scores. The UI's front page is one for language models."""
    return f"{ui}/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={VIEW}"


def run_page(ui: str, experiment: str, run_id: str, artifact: str | None = None) -> str:
    """The address of a run's metrics, or of one of its files."""
    tab = f"/artifacts/{quote(artifact)}" if artifact else "/model-metrics"
    return f"{ui}/#/experiments/{experiment}/runs/{run_id}{tab}?workflowType=machine_learning"


def open_tracking() -> tuple[Any, str]:
    """An MLflow client and the experiment's id."""
    quieten()
    from mlflow import MlflowClient

    uri = tracking_uri()
    with store_lock():
        client = MlflowClient(uri, uri)
        experiment: Any = client.get_experiment_by_name(EXPERIMENT)
        if not experiment:
            artifacts = (home() / "artifacts").as_uri() if uri.startswith("sqlite:") else None
            kind = {"mlflow.experimentKind": "custom_model_development"}
            experiment = client.get_experiment(client.create_experiment(EXPERIMENT, artifacts, kind))
        if VIEW_TAG not in experiment.tags:
            client.set_experiment_tag(experiment.experiment_id, VIEW_TAG, _scores_view(experiment.creation_time))
    return client, experiment.experiment_id


def store_fault(error: Exception) -> str:
    """What went wrong with the store, cut to fit within a line."""
    return one_line(error)[:160]


@contextmanager
def warn_if_down(subject: str) -> Iterator[None]:
    """Records are for browsing, so a store that is down costs a warning and never the work."""
    try:
        yield
    except Exception as error:
        logger.warning("%s is not in MLflow (%s). Check MLFLOW_TRACKING_URI.", subject, store_fault(error))

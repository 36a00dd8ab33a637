"""Where MLflow keeps its records, and the way in."""

import json
import os
import time
from typing import Any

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
VIEW, NAME_COLUMN = "scores", "attributes.`Run Name`"
VIEW_METRICS = ("test_macro_f1", "test_accuracy", "validation_macro_f1")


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


def _experiment_tags() -> dict[str, str]:
    """A kind, and a saved view of the runs. The UI's own view shows no scores."""
    state = {
        "selectedColumns": [f"metrics.`{name}`" for name in VIEW_METRICS],
        "columnOrder": [NAME_COLUMN],
        "columnWidths": {NAME_COLUMN: 420},
        "runsHiddenMode": "SHOW_ALL",
    }
    view = {"name": "Scores", "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    return {"mlflow.experimentKind": "custom_model_development", f"mlflow.sharedViewState.{VIEW}": json.dumps(view)}


def runs_page(ui: str, experiment: str) -> str:
    """The address of the runs with their scores. The UI's front page is one for language models."""
    return f"{ui}/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={VIEW}"


def open_tracking() -> tuple[Any, str]:
    """An MLflow client and the experiment's id."""
    quieten()
    from mlflow import MlflowClient

    uri = tracking_uri()
    with store_lock():
        client = MlflowClient(uri, uri)
        if experiment := client.get_experiment_by_name(EXPERIMENT):
            return client, experiment.experiment_id
        artifacts = (home() / "artifacts").as_uri() if uri.startswith("sqlite:") else None
        return client, client.create_experiment(EXPERIMENT, artifacts, _experiment_tags())


def store_fault(error: Exception) -> str:
    """What went wrong with the store, cut to fit within a line."""
    return one_line(error)[:160]

"""What the flows share: their run in MLflow, and how a fault ends a task."""

import functools
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prefect import task
from prefect.artifacts import create_link_artifact, create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run
from prefect.states import Failed

from roadstate.data.data_docs import FINDINGS_PAGE
from roadstate.errors import RoadstateError, one_line
from roadstate.reporting.markdown import escape
from roadstate.tracking.parent_runs import NOTE, parent_run
from roadstate.tracking.store import open_tracking, run_page, runs_page, warn_if_down

MLFLOW_UI = "ROADSTATE_MLFLOW_UI"
RETRY_DELAYS_S = (2.0, 30.0)


@contextmanager
def tracked_flow() -> Iterator[str | None]:
    """Nest the block's MLflow runs under one that links to this flow run, which links back. Yield that run's id."""
    tags = {"prefect.flow_run_id": str(flow_run.id), "mlflow.source.name": str(flow_run.flow_name)}
    if url := flow_run.ui_url:
        tags |= {"prefect.url": url, NOTE: f"[The run in Prefect]({url})"}
    with parent_run(f"{flow_run.name} {time.strftime('%Y-%m-%d %H:%M:%S')}", tags) as run_id:
        try:
            yield run_id
        finally:
            if run_id and (ui := os.environ.get(MLFLOW_UI)):
                _link_scores(ui, run_id)


def _link_scores(ui: str, run_id: str) -> None:
    """A flow that scored no model links to the scores of earlier ones."""
    with warn_if_down("The flow's link"):
        client, experiment = open_tracking()
        if client.get_run(run_id).data.metrics:
            create_link_artifact(run_page(ui, experiment, run_id), "This run's scores in MLflow", key="mlflow")
        else:
            create_link_artifact(runs_page(ui, experiment), "All scores in MLflow", key="mlflow")


def link_data_docs(run_id: str | None, folders: Mapping[str, Path]) -> None:
    """Keep Data Docs with the flow's run in MLflow, and link to them there: a browser follows no link to a file."""
    ui = os.environ.get(MLFLOW_UI)
    folders = {data_set: folder for data_set, folder in folders.items() if (folder / FINDINGS_PAGE).exists()}
    if not (run_id and ui and folders):
        return
    with warn_if_down("The copy of the Data Docs"):
        client, experiment = open_tracking()
        links = []
        for data_set, folder in folders.items():
            client.log_artifacts(run_id, str(folder), f"data-docs/{folder.name}")
            page = run_page(ui, experiment, run_id, f"data-docs/{folder.name}/{FINDINGS_PAGE}")
            links.append(f"- [Data Docs of {escape(data_set)}]({page})")
        create_markdown_artifact("\n".join(links), key="data-docs")


def step(name: str, work: Callable[[], Any], passes: Callable[[Exception], bool]) -> Any:
    """A task that is tried again after a fault that `passes`. Any other fault of the input ends it with one line."""

    def attempt() -> Any:
        try:
            return work()
        except (RoadstateError, OSError, MemoryError) as error:
            if passes(error):
                raise
            return Failed(message=one_line(error))

    def again(_task: Any, _run: Any, state: Any) -> bool:
        return passes(state.result(raise_on_failure=False))

    return task(
        name=name, task_run_name=name, cache_policy=NO_CACHE,
        retries=len(RETRY_DELAYS_S), retry_delay_seconds=list(RETRY_DELAYS_S), retry_condition_fn=again,
    )(attempt)  # fmt: skip


def result_of(state: Any) -> Any:
    """A task's result, or its fault as a `RoadstateError`."""
    if not state.is_completed():
        raise RoadstateError(state.message)
    return state.result()


def in_one_line(work: Callable[..., Any]) -> Callable[..., Any]:
    """End a flow that meets a fault of the input with that fault's one line, and no traceback."""

    @functools.wraps(work)
    def guarded(*arguments: Any, **named: Any) -> Any:
        try:
            return work(*arguments, **named)
        except (RoadstateError, OSError) as error:
            return Failed(message=one_line(error))

    return guarded

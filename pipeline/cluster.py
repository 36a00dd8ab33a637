"""Where a grid's runs are done: in this process, or as Prefect tasks on the workers of a Dask scheduler."""

import fcntl
import os
import pickle
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

from pipeline.tracking import name_group
from roadstate import plugins
from roadstate.errors import RoadstateError
from roadstate.files import home
from roadstate.tracking.parent_runs import GROUP, PARENT
from roadstate.tracking.store import tracking_uri
from roadstate.training.checkpoints import work_folder

if TYPE_CHECKING:
    from pipeline.runs import Run

T = TypeVar("T")
SCHEDULER = "ROADSTATE_DASK_SCHEDULER"
_claims: dict[str, IO[str]] = {}
"""By run, a shared lock that tells other processes that this one still needs the run's folder."""


def each_run(work: Callable[["Run"], T], runs: Sequence["Run"]) -> list[T]:
    """Do the same work for every run of a grid: in turn, or on the workers of a Dask scheduler."""
    for key in {run.key for run in runs} - _claims.keys():
        path = work_folder(key).with_suffix(".claim")
        path.parent.mkdir(exist_ok=True)
        _claims[key] = path.open("a")
        fcntl.flock(_claims[key], fcntl.LOCK_SH)
    if runs and (address := os.environ.get(SCHEDULER)):
        return _spread(work, runs, [run.name for run in runs], address)
    return [work(run) for run in runs]


def forget(runs: Sequence["Run"]) -> None:
    """Remove the checkpoints of runs whose results a stage has written, unless another process needs them."""
    for key in {run.key for run in runs} & _claims.keys():
        with _claims.pop(key) as claim, suppress(BlockingIOError):
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(work_folder(key), ignore_errors=True)


def _environment() -> dict[str, str]:
    """What a run takes from the stage. The rest, such as its GPU, is the worker's."""
    name_group()
    passed = {name: os.environ[name] for name in (PARENT, GROUP, plugins.VARIABLE) if name in os.environ}
    return passed | {"ROADSTATE_HOME": str(home()), "MLFLOW_TRACKING_URI": tracking_uri()}


def _spread(work: Callable[[Any], T], items: Sequence[Any], names: Sequence[str], address: str) -> list[T]:
    """`work` for each item. Dask gives a lost worker's tasks to another, where they resume from their checkpoints."""
    # These tasks are in no flow run: the stage that submits them is a process of its own.
    os.environ["PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW"] = "ignore"
    import cloudpickle
    from distributed import KilledWorker
    from prefect import task
    from prefect.cache_policies import NO_CACHE
    from prefect_dask import DaskTaskRunner

    from roadstate.operations.fresh_process import call_in_process

    place = {"folder": str(Path.cwd()), "environment": _environment()}
    stage = os.environ.get("DVC_STAGE", "run").partition("-")[0]
    with DaskTaskRunner(address=address, client_kwargs={"timeout": 15}) as runner:
        try:
            runner.client.wait_for_workers(1, timeout=600)
        except (OSError, ValueError):
            raise RoadstateError(
                f"There is no Dask scheduler with a worker at {address}. Start them, or leave the address out."
            ) from None
        futures = [
            runner.submit(
                task(name=stage, task_run_name=name, retries=1, cache_policy=NO_CACHE)(call_in_process),
                {"call": cloudpickle.dumps(partial(work, item)), **place},
            )
            for item, name in zip(items, names, strict=True)
        ]
        # Let the others finish before one's failure ends the stage, so that their work is kept.
        for future in futures:
            future.wait()
        try:
            return [pickle.loads(future.result()) for future in futures]
        except KilledWorker:
            raise RoadstateError("A run brought down several Dask workers. Give them more memory.") from None

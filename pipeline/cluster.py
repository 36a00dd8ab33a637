"""A grid's runs as Prefect tasks on the workers of a Dask scheduler."""

import os
import pickle
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from roadstate.errors import RoadstateError
from roadstate.files import home
from roadstate.tracking.parent_runs import GROUP, PARENT
from roadstate.tracking.store import tracking_uri

T = TypeVar("T")
SCHEDULER = "ROADSTATE_DASK_SCHEDULER"


def name_group() -> None:
    """Nest this stage's runs in MLflow with the others of the same `dvc repro`."""
    if "DVC_STAGE" in os.environ and not {PARENT, GROUP} & os.environ.keys():
        import psutil

        # DVC starts a stage through a shell, which may or may not have given way to it.
        dvc = next((one for one in psutil.Process().parents() if one.cmdline()[-2:-1] != ["-c"]), psutil.Process())
        os.environ[GROUP] = time.strftime("dvc repro %Y-%m-%d %H:%M:%S", time.localtime(dvc.create_time()))


def _environment() -> dict[str, str]:
    """What a run takes from the stage. The rest, such as its GPU, is the worker's."""
    name_group()
    passed = {name: os.environ[name] for name in (PARENT, GROUP) if name in os.environ}
    return passed | {"ROADSTATE_HOME": str(home()), "MLFLOW_TRACKING_URI": tracking_uri()}


def spread(work: Callable[[Any], T], items: Sequence[Any], names: Sequence[str], address: str) -> list[T]:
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

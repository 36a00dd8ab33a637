"""The MLflow run that the runs of one pipeline run nest under. It reaches the stages through the environment."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from roadstate.files import home
from roadstate.tracking.store import open_tracking, store_lock, tracking_uri, warn_if_down

PARENT = "ROADSTATE_PARENT_RUN"
"""The id of a flow's run."""
GROUP = "ROADSTATE_RUN_GROUP"
"""Where no flow is in charge: the name of a parent, which its first child creates."""
NOTE = "mlflow.note.content"


def _markers() -> Path:
    """A file for each open parent in this store, beside a lock that its process holds."""
    return home() / "open-runs" / hashlib.sha256(tracking_uri().encode()).hexdigest()[:16]


def close_abandoned() -> None:
    """Mark as killed each parent whose process has gone. It is cheap when there is none."""
    for marker in _markers().glob("*.open"):
        # The lock is taken, or the store is down: the marker stays for the next look.
        with suppress(Exception), FileLock(marker.with_suffix(".lock"), timeout=0):
            if marker.exists():
                open_tracking()[0].set_terminated(marker.stem, "KILLED")
                marker.unlink()


@contextmanager
def parent_run(name: str, tags: Mapping[str, str]) -> Iterator[str | None]:
    """Yield the id of a run that lasts as long as the block, or None if the store is down."""
    close_abandoned()
    run_id = None
    with warn_if_down(f"The run {name}"):
        client, experiment = open_tracking()
        run_id = client.create_run(experiment, tags=dict(tags), run_name=name).info.run_id
    if run_id is None:
        yield None
        return
    marker = _markers() / f"{run_id}.open"
    status = "KILLED"
    with FileLock(marker.with_suffix(".lock")):
        marker.touch()
        os.environ[PARENT] = run_id
        try:
            yield run_id
            status = "FINISHED"
        except Exception:
            status = "FAILED"
            raise
        finally:
            del os.environ[PARENT]
            with suppress(Exception):
                client.set_terminated(run_id, status)
                marker.unlink()


def _group(client: Any, experiment: str, name: str) -> Any:
    key = hashlib.sha256(name.encode()).hexdigest()[:32]
    with store_lock():
        found = client.search_runs([experiment], f"tags.`roadstate.group` = '{key}'", max_results=1)
        run = found[0] if found else client.create_run(experiment, tags={"roadstate.group": key}, run_name=name)
        client.set_terminated(run.info.run_id)
    return run


def nesting_tags(client: Any, experiment: str) -> dict[str, str]:
    """The tags that put a new run under its parent, and link it to the same Prefect run."""
    if run_id := os.environ.get(PARENT):
        parent = client.get_run(run_id)
    elif name := os.environ.get(GROUP):
        parent = _group(client, experiment, name)
    else:
        return {}
    links = {tag: value for tag, value in parent.data.tags.items() if tag.startswith("prefect.") or tag == NOTE}
    return links | {"mlflow.parentRunId": parent.info.run_id}

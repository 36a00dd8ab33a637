"""`dvc repro` as a flow: a task for each changed stage, and independent stages side by side."""

import os
import re
import subprocess
from collections.abc import Iterator
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from pipeline.cluster import SCHEDULER
from pipeline.flows.wiring import in_one_line, step, tracked_flow
from pipeline.stage import REPORTS, params
from roadstate.errors import RoadstateError

if TYPE_CHECKING:
    from pipeline.flows.graph import StageGraph


def _run_stage(graph: "StageGraph", name: str) -> None:
    graph.run(name, partial(get_run_logger().info, "%s"))


def _run_changed(graph: "StageGraph", jobs: int) -> Iterator[tuple[str, Any]]:
    """Yield each stage that ran, with its task's state. A failure holds back only the stages that come after it."""
    order, ready, tasks, running = TopologicalSorter(graph.upstream), list[str](), dict[str, Any](), 0
    ended: SimpleQueue[str] = SimpleQueue()
    order.prepare()
    while True:
        ready = sorted([*ready, *order.get_ready()], key=graph.waiting.__getitem__, reverse=True)
        if ready and running < jobs:
            if not graph.changed(name := ready.pop(0)):
                order.done(name)
                continue
            work = step(name, partial(_run_stage, graph, name), lambda error: getattr(error, "passing", False))
            tasks[name] = work.submit(wait_for=[tasks[one] for one in graph.upstream[name] if one in tasks])
            tasks[name].add_done_callback(lambda _, name=name: ended.put(name))
            running += 1
        elif running:
            name, running = ended.get(), running - 1
            tasks[name].wait()
            if tasks[name].state.is_completed():
                order.done(name)
            yield name, tasks[name].state
        else:
            return


def _choose(preset: str) -> None:
    done = subprocess.run(["roadstate", "preset", "--", preset], capture_output=True, text=True)
    if done.returncode:
        raise RoadstateError(done.stderr.removeprefix("error: "))
    get_run_logger().info("%s", (done.stdout + done.stderr).strip())


def _publish(report: Path) -> None:
    """Prefect holds text alone, so the figures stay in the report's folder."""
    text = re.sub(r"!\[.*?\]\((.*?)\)", r"Figure: `\1`", report.read_text(encoding="utf-8"))
    create_markdown_artifact(text, key="report", description=f"`{report.absolute()}`")


def _name() -> str:
    return f"reproduce {flow_run.parameters.get('preset') or params()['preset']['name']}"


@flow(flow_run_name=_name)
@in_one_line
def reproduce(
    preset: str | None = None,
    targets: list[str] | str | None = None,
    jobs: int | None = None,
    dask_scheduler: str | None = None,
) -> list[str]:
    """Run the DVC pipeline's changed stages, and return their names.

    Args:
        preset: Switch params.yaml to this preset first.
        targets: Stages, as `dvc repro` takes them. All by default.
        jobs: Stages at a time. By default the cores, over `threads` in params.yaml.
        dask_scheduler: An address such as tcp://127.0.0.1:8786, whose workers fit and score the models.
    """
    from joblib import cpu_count

    from pipeline.flows.graph import StageGraph

    if dask_scheduler:
        os.environ[SCHEDULER] = dask_scheduler
    with FileLock(Path(".dvc/tmp/reproduce.lock")), tracked_flow():
        if preset and preset != params()["preset"]["name"]:
            _choose(preset)
        graph = StageGraph(targets.replace(",", " ").split() if isinstance(targets, str) else targets or ())
        try:
            states = dict(_run_changed(graph, max(jobs or cpu_count() // params()["threads"], 1)))
        finally:
            graph.stop()
        if failed := [name for name, state in states.items() if not state.is_completed()]:
            raise RoadstateError(f"{', '.join(failed)} failed. {states[failed[0]].message}")
        get_run_logger().info("Ran %d of %d stages. The others had not changed.", len(states), len(graph.upstream))
        if "report" in graph.upstream and (report := REPORTS / params()["preset"]["name"] / "README.md").exists():
            _publish(report)
    return list(states)

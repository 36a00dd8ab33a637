"""`dvc repro` as a flow: a task for each changed stage, and independent stages side by side."""

import os
import re
import subprocess
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from filelock import FileLock
from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from pipeline.cluster import SCHEDULER
from pipeline.flows.dvc_commands import StageRunner, changed_stages, upstream_stages
from pipeline.flows.stage_order import StageOrder
from pipeline.flows.wiring import in_one_line, link_data_docs, step, tracked_flow
from pipeline.stage import REPORTS, VALIDATION, params
from roadstate.errors import RoadstateError


def _run_stage(runner: StageRunner, stage: str) -> None:
    runner.run(stage, partial(get_run_logger().info, "%s"))


def _run_changed(runner: StageRunner, upstream: dict[str, set[str]], jobs: int) -> dict[str, Any]:
    """The final state of each stage that ran. A failure holds back only the stages that come after it."""
    order = StageOrder(upstream, changed_stages)
    tasks: dict[str, Any] = {}
    states: dict[str, Any] = {}
    ended: SimpleQueue[str] = SimpleQueue()
    while True:
        running = len(tasks) - len(states)
        if running < jobs and (stage := order.next()):
            work = step(stage, partial(_run_stage, runner, stage), lambda error: getattr(error, "passing", False))
            tasks[stage] = work.submit(wait_for=[tasks[before] for before in upstream[stage] if before in tasks])
            tasks[stage].add_done_callback(lambda _, stage=stage: ended.put(stage))
        elif running:
            stage = ended.get()
            tasks[stage].wait()
            states[stage] = tasks[stage].state
            if states[stage].is_completed():
                order.done(stage)
        else:
            return states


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

    if dask_scheduler:
        os.environ[SCHEDULER] = dask_scheduler
    with FileLock(Path(".dvc/tmp/reproduce.lock")), tracked_flow() as run_id:
        if preset and preset != params()["preset"]["name"]:
            _choose(preset)
        listed = targets.replace(",", " ").split() if isinstance(targets, str) else targets
        upstream = upstream_stages(listed or ["dvc.yaml"])
        runner = StageRunner()
        try:
            states = _run_changed(runner, upstream, max(jobs or cpu_count() // params()["threads"], 1))
        finally:
            runner.stop()
        datasets = sorted(stage.partition("@")[2] for stage in upstream if stage.startswith("validate-"))
        link_data_docs(run_id, {dataset: VALIDATION / dataset for dataset in datasets})
        if failed := [name for name, state in states.items() if not state.is_completed()]:
            raise RoadstateError(f"{', '.join(failed)} failed. {states[failed[0]].message}")
        get_run_logger().info("Ran %d of %d stages. The others had not changed.", len(states), len(upstream))
        if "report" in upstream and (report := REPORTS / params()["preset"]["name"] / "README.md").exists():
            _publish(report)
    return list(states)

"""`roadstate up` with its real servers, and deployments started by Prefect's own command. The last test stops it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime

import httpx
import psutil
import pytest
import yaml

from tests.data.digitraffic_service import Service
from tests.operations.processes import BIN, PATIENCE_S, Started, alive, free_ports, started, wait_for
from tests.operations.projects import TRAIN, mlflow_runs, new_project, trained
from tests.pipeline.conftest import ROOT, Project


def meets(own, other):
    """A command that ends well only if the other runs at the same time."""
    return f"touch {own}.up; for i in $(seq 1200); do test -e {other}.up && touch {own} && break; sleep 0.1; done"


SIDE_STAGES = {
    "left": {"cmd": meets("left", "right"), "outs": ["left"]},
    "right": {"cmd": meets("right", "left"), "outs": ["right"]},
    "killed-once": {"cmd": "test -e tried || { touch tried; kill -9 $$; }; touch spared", "outs": ["spared"]},
    "broken": {"cmd": "echo x >> tries; touch half; echo 'error: No good.'; exit 1", "outs": ["half"]},
    "after-broken": {"cmd": "touch never", "deps": ["half"], "outs": ["never"]},
    "endless": {"cmd": "echo $$ $PPID > pids.part; mv pids.part pids; exec sleep 600"},
}


@dataclass
class Up:
    project: Project
    process: Started
    prefect: str
    mlflow: str

    def post(self, path, **body):
        return (
            httpx.post(f"{self.prefect}/api/{path}", json=body, timeout=60, trust_env=False).raise_for_status().json()
        )

    def start(self, flow, *flags, **parameters):
        """The flow run's id, and the command's status."""
        command = ("prefect", "deployment", "run", f"{flow}/default", "--params", json.dumps(parameters), *flags)
        done = self.project.run(*command, check=False)
        return re.search(r"UUID: (\S+)", done.stdout)[1], done.returncode

    def run(self, flow, ends="COMPLETED", **parameters):
        run_id, status = self.start(flow, "--watch", **parameters)
        assert (self.state(run_id)["type"], status) == (ends, int(ends != "COMPLETED")), self.state(run_id)
        return run_id

    def of(self, run_id, kind):
        return self.post(f"{kind}/filter", flow_runs={"id": {"any_": [run_id]}})

    def state(self, run_id):
        return self.of(run_id, "flow_runs")[0]["state"]

    def tracked(self, run_id):
        """Its runs in MLflow, the parent first."""
        runs = [run for run in mlflow_runs(self.project) if run.data.tags.get("prefect.flow_run_id") == run_id]
        return sorted(runs, key=lambda run: "mlflow.parentRunId" in run.data.tags)

    def endless(self):
        """A run that has begun and does not end: its id, its stage's process and its own."""
        pids = self.project.root / "side/pids"
        pids.unlink(missing_ok=True)
        run_id, _ = self.start("reproduce", targets="side/dvc.yaml:endless")
        self.process.until(pids.exists)
        return run_id, *(psutil.Process(int(pid)) for pid in pids.read_text().split())


@pytest.fixture(scope="module")
def up(tmp_path_factory, own_home):
    folder, (prefect, mlflow) = tmp_path_factory.mktemp("up"), free_ports(2)
    project = new_project(folder)
    project.environment |= {
        "PREFECT_API_URL": f"http://127.0.0.1:{prefect}/api",
        "PREFECT_HOME": str(project.home / "prefect"),
    }
    (project.root / "side").mkdir()
    (project.root / "side/dvc.yaml").write_text(yaml.safe_dump({"stages": SIDE_STAGES}))
    (project.root / "schedules.yaml").write_text("- {flow: score, cron: '0 0 29 2 *', parameters: {data: new.csv}}")
    with started(
        ["roadstate", "up", "--mlflow-port", mlflow], folder / "log", project.root, project.environment
    ) as run:
        run.until(lambda: "Ctrl-C" in run.output())
        yield Up(project, run, f"http://127.0.0.1:{prefect}", f"http://127.0.0.1:{mlflow}")


def test_it_prints_its_addresses_and_listens_on_loopback_alone(up):
    for address in (up.prefect, up.mlflow):
        assert address in up.process.output()
        assert "<html" in httpx.get(address, timeout=60, trust_env=False, follow_redirects=True).text
    sockets = [one for process in up.process.family() for one in process.net_connections()]
    assert {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_a_port_in_use_and_a_folder_that_is_no_checkout_are_one_line(up, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        refusal = up.project.run("roadstate", "up", "--prefect-port", port, check=False)
    assert refusal.stderr == f"error: Port {port} is in use. Stop what is on it, or give another with --prefect-port.\n"
    astray = subprocess.run([BIN / "roadstate", "up"], cwd=tmp_path, capture_output=True, text=True)
    assert (astray.returncode, astray.stderr.count("\n")) == (1, 1)
    assert "not in a checkout" in astray.stderr


def test_schedules_follow_their_file_and_those_made_in_prefect_are_kept(up, tmp_path):
    def schedules():
        found = [one for deployment in up.post("deployments/filter") for one in deployment["schedules"]]
        return {one["schedule"]["cron"]: one["parameters"] for one in found}

    assert schedules() == {"0 0 29 2 *": {"data": "new.csv"}}
    up.project.run("prefect", "deployment", "schedule", "create", "score/default", "--cron", "1 0 29 2 *")
    listed, again = up.project.root / "schedules.yaml", ("python", "-m", "pipeline.flows.deployments")
    listed.write_text("- {flow: collect, cron: '2 0 29 2 *'}")
    with started(again, tmp_path / "log", up.project.root, up.project.environment) as runner:
        runner.until(lambda: "2 0 29 2 *" in schedules())
    assert schedules() == {"1 0 29 2 *": {}, "2 0 29 2 *": {}}
    listed.write_text("- {flow: score, cron: '2 0 29 2 *'}")
    assert "missing a required argument: 'data'" in up.project.run(*again, check=False).stderr


def test_reproduce_gives_what_dvc_repro_gives_and_leaves_it_nothing_to_do(up, reference):
    run_id = up.run("reproduce")
    locks = [yaml.safe_load((one.root / "dvc.lock").read_bytes())["stages"] for one in (up.project, reference)]
    assert trained(up.project) == trained(reference)
    assert up.project.results() == reference.results()
    assert locks[0].keys() == locks[1].keys()
    assert up.project.repro() == []

    wait_for(lambda: {task["name"] for task in up.of(run_id, "task_runs")} == set(locks[0]))
    logs = {"flow_run_id": {"any_": [run_id]}}
    wait_for(lambda: any("checks passed" in line["message"] for line in up.post("logs/filter", logs=logs)))
    artifacts = {one["key"]: one["data"] for one in up.of(run_id, "artifacts")}
    assert "lightts" in artifacts["report"]
    parent, *children = up.tracked(run_id)
    assert parent.info.run_id in artifacts["mlflow"]
    assert [child.data.tags["mlflow.parentRunId"] for child in children] == [parent.info.run_id] * 2
    assert {(run.info.status, run.data.tags["prefect.url"]) for run in (parent, *children)} == {
        ("FINISHED", f"{up.prefect}/flow-runs/flow-run/{run_id}")
    }


def test_two_flows_at_once_take_turns_and_stages_run_side_by_side(up):
    runs = [up.start("reproduce", targets=["side/dvc.yaml:left", "side/dvc.yaml:right"], jobs=2)[0] for _ in range(2)]
    wait_for(lambda: all(up.state(run)["type"] in ("COMPLETED", "FAILED", "CRASHED") for run in runs))
    assert [up.state(run)["type"] for run in runs] == ["COMPLETED"] * 2
    wait_for(lambda: sorted(len(up.of(run, "task_runs")) for run in runs) == [0, 2])


def test_only_a_failure_that_can_pass_is_retried_and_it_holds_back_only_what_follows(up):
    run_id = up.run("reproduce", "FAILED", targets="side/dvc.yaml:after-broken, side/dvc.yaml:killed-once")
    side = up.project.root / "side"
    assert up.state(run_id)["message"] == "side/dvc.yaml:broken failed. No good."
    assert ((side / "tries").read_text(), (side / "never").exists()) == ("x\n", False)
    assert {"killed-once", "broken"} & yaml.safe_load((side / "dvc.lock").read_bytes())["stages"].keys() == {
        "killed-once"
    }
    assert up.tracked(run_id)[0].info.status == "FAILED"
    up.process.until(lambda: "broken failed. No good." in up.process.output())


def test_a_killed_flow_does_not_stay_running(up):
    run_id, stage, flow = up.endless()
    assert up.tracked(run_id)[0].info.status == "RUNNING"
    flow.kill()
    stage.kill()
    wait_for(lambda: up.state(run_id)["type"] == "CRASHED")
    wait_for(lambda: up.tracked(run_id)[0].info.status == "KILLED")


def test_retrain_then_score(up, speeds):
    run_id = up.run("retrain", data=str(speeds), model="persistence")
    assert [run.info.status for run in up.tracked(run_id)] == ["FINISHED"] * 2
    up.run("score", data=str(speeds))
    written = {path.name for path in (up.project.home / "scores/congestion").iterdir()}
    assert written == {"predictions.csv", "warnings.csv", "page.html"}


def test_collect(up, tmp_path):
    with Service().running() as service:
        service.now = datetime.now(UTC)
        options = service.options().model_dump(mode="json", exclude_unset=True)
        up.run("collect", out=str(tmp_path), stations=service.cameras[0], options=options)
    assert list(tmp_path.glob("frames/*/*.jpg"))


def test_a_grid_on_dask_with_a_tracking_server_and_a_lost_worker_equals_a_local_run(up, clone, reference, tmp_path):
    scheduler, tracking = free_ports(2)
    address, store = f"tcp://127.0.0.1:{scheduler}", f"http://127.0.0.1:{tracking}"
    own = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    lock = yaml.safe_load((clone.root / "dvc.lock").read_bytes())
    del lock["stages"][TRAIN]
    (clone.root / "dvc.lock").write_text(yaml.safe_dump(lock))
    clone.run("rm", "-r", "data/models/chinatown", ".dvc/cache/runs")
    clone.environment |= {name: value for name, value in up.project.environment.items() if name.startswith("PREFECT")}
    with ExitStack() as stack:

        def start(name, *command, cwd=tmp_path, **more):
            return stack.enter_context(started(command, tmp_path / f"{name}.log", cwd, clone.environment | more))

        server = start("mlflow", sys.executable, ROOT / "run", "mlflow", "server", "-p", tracking, ROADSTATE_HOME="far")
        start("scheduler", "dask", "scheduler", "--port", scheduler, *own)
        workers = [start(n, "dask", "worker", address, "--nthreads", 1, "--no-nanny", *own) for n in ("a", "b")]
        for worker in workers:
            worker.until(lambda worker=worker: "Registered to" in worker.output())
        server.until(lambda: httpx.get(f"{store}/health", timeout=60, trust_env=False).is_success)
        call = f"from pipeline.flows.reproduce import reproduce as r; r(targets={TRAIN!r}, dask_scheduler={address!r})"
        flow = start("flow", "python", "-c", call, cwd=clone.root, MLFLOW_TRACKING_URI=store)

        flow.until(lambda: all(worker.children() for worker in workers), pause=0.02)
        flow.until(lambda: len(list(clone.home.glob("checkpoints/*/first.pt"))) == 2, pause=0.02)
        lost = next(worker for worker in workers if worker.children())
        orphans = lost.children()
        lost.kill()
        assert flow.wait(PATIENCE_S) == 0, flow.output()
        assert not any(map(alive, orphans))
        runs = mlflow_runs(clone, store)
    assert trained(clone) == trained(reference)
    assert [run.info.status for run in runs if "mlflow.parentRunId" in run.data.tags] == ["FINISHED"] * 2
    assert len(list(tmp_path.glob("far/artifacts/**/weights.safetensors"))) == 2


def test_sigterm_stops_everything_a_running_stage_too(up):
    run_id, *_ = up.endless()
    family = up.process.family()
    os.kill(up.process.pid, signal.SIGTERM)
    assert up.process.wait(PATIENCE_S) == 0, up.process.output()
    wait_for(lambda: not any(map(alive, family)))
    assert up.tracked(run_id)[0].info.status == "KILLED"

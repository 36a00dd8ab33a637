"""`roadstate up` with its real servers, and their deployments. The last test stops it."""

import os
import re
import runpy
import signal
import socket
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime

import httpx
import psutil
import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

from roadstate.retries import retrying
from tests.commands.test_page import CHROMIUM
from tests.data.digitraffic_service import Service
from tests.operations.processes import BIN, PATIENCE_S, Started, alive, free_ports, started, wait_for
from tests.operations.projects import TRAIN, copy_of, mlflow_runs, trained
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
    "endless": {"cmd": "echo $$ > pids.part; mv pids.part pids; exec sleep 600"},
}


@dataclass
class Up:
    project: Project
    process: Started
    prefect: str
    mlflow: str

    def post(self, path, **body):
        """Prefect answers 503 while its database is busy, and its own clients try again."""

        def send():
            return httpx.post(f"{self.prefect}/api/{path}", json=body, timeout=60, trust_env=False).raise_for_status()

        return retrying(6, 0.5)(send).json()

    def deployment(self, flow):
        return httpx.get(f"{self.prefect}/api/deployments/name/{flow}/default", timeout=60, trust_env=False).json()

    def start(self, flow, **parameters):
        """Start a run as Prefect's form does, and return its id."""
        return self.post(f"deployments/{self.deployment(flow)['id']}/create_flow_run", parameters=parameters)["id"]

    def ending(self, run_id):
        wait_for(lambda: self.state(run_id)["type"] in ("COMPLETED", "FAILED", "CRASHED"), pause=0.5)
        return self.state(run_id)["type"]

    def run(self, flow, ends="COMPLETED", **parameters):
        run_id = self.start(flow, **parameters)
        assert self.ending(run_id) == ends, self.state(run_id)
        return run_id

    def logs(self, run_id):
        lines = self.post("logs/filter", logs={"flow_run_id": {"any_": [run_id]}}, sort="TIMESTAMP_ASC")
        return "\n".join(line["message"] for line in lines)

    def links(self, run_id):
        """The first link in each of its artifacts."""
        links = {one["key"]: re.search(r"]\((http.*?)\)", one["data"]) for one in self.of(run_id, "artifacts")}
        return {key: link[1] for key, link in links.items() if link}

    def of(self, run_id, kind):
        return self.post(f"{kind}/filter", flow_runs={"id": {"any_": [run_id]}})

    def state(self, run_id):
        return self.of(run_id, "flow_runs")[0]["state"]

    def tracked(self, run_id):
        """Its runs in MLflow, the parent first."""
        runs = [run for run in mlflow_runs(self.project) if run.data.tags.get("prefect.flow_run_id") == run_id]
        return sorted(runs, key=lambda run: "mlflow.parentRunId" in run.data.tags)

    def endless(self):
        """A run that has begun and does not end: its id, and its processes from the stage's up to the flow's."""
        pids = self.project.root / "side/pids"
        pids.unlink(missing_ok=True)
        run_id = self.start("reproduce", targets="side/dvc.yaml:endless")
        self.process.until(pids.exists)
        processes = [psutil.Process(int(pids.read_text()))]
        while "--single-item" not in processes[-1].cmdline():
            processes.append(processes[-1].parent())
        return run_id, [*processes, processes[-1].parent()]


@pytest.fixture(scope="module")
def up(tmp_path_factory, reference):
    folder, (prefect, mlflow) = tmp_path_factory.mktemp("up"), free_ports(2)
    project = copy_of(reference, folder)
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


def test_reproduce_runs_the_changed_stages_alone_and_leaves_dvc_repro_nothing_to_do(up, reference):
    # Stages that DVC has no record of must run. It would restore deleted outputs from its cache.
    ran = {"validate-series@chinatown", TRAIN, TRAIN.replace("train", "evaluate")}
    lock = yaml.safe_load((up.project.root / "dvc.lock").read_bytes())
    lock["stages"] = {name: record for name, record in lock["stages"].items() if name not in ran}
    (up.project.root / "dvc.lock").write_text(yaml.safe_dump(lock, sort_keys=False))
    up.project.run("rm", "-rf", ".dvc/cache/runs")
    said = up.project.run("prefect", "deployment", "run", "reproduce/default", "--watch").stdout
    run_id = re.search(r"UUID: (\S+)", said)[1]
    locks = [yaml.safe_load((one.root / "dvc.lock").read_bytes())["stages"] for one in (up.project, reference)]
    assert trained(up.project) == trained(reference)
    assert up.project.results() == reference.results()
    assert locks[0] == locks[1]
    assert up.project.repro() == []

    wait_for(lambda: {task["name"] for task in up.of(run_id, "task_runs")} == ran)
    wait_for(lambda: "checks passed" in up.logs(run_id))
    artifacts = {one["key"]: one["data"] for one in up.of(run_id, "artifacts")}
    assert "lightts" in artifacts["report"]
    parent, *children = up.tracked(run_id)
    assert parent.info.run_id in artifacts["mlflow"]
    assert parent.data.metrics["chinatown lightts seed 1/test_accuracy"] > 0.5
    assert "Data Docs of chinatown" in artifacts["data-docs"]
    assert [child.data.tags["mlflow.parentRunId"] for child in children] == [parent.info.run_id] * 2
    assert {(run.info.status, run.data.tags["prefect.url"]) for run in (parent, *children)} == {
        ("FINISHED", f"{up.prefect}/flow-runs/flow-run/{run_id}")
    }


def test_two_flows_at_once_take_turns_and_stages_run_side_by_side(up):
    runs = [up.start("reproduce", targets=["side/dvc.yaml:left", "side/dvc.yaml:right"], jobs=2) for _ in range(2)]
    assert [up.ending(run) for run in runs] == ["COMPLETED"] * 2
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
    assert up.links(run_id)["mlflow"] in up.process.output(), "With no scores of its own, it links to all of them."
    up.process.until(lambda: "broken failed. No good." in up.process.output())


def test_a_killed_flow_does_not_stay_running(up):
    run_id, processes = up.endless()
    assert up.tracked(run_id)[0].info.status == "RUNNING"
    for process in reversed(processes):
        process.kill()
    wait_for(lambda: up.state(run_id)["type"] == "CRASHED")
    wait_for(lambda: up.tracked(run_id)[0].info.status == "KILLED")


@pytest.fixture(scope="module")
def retrained(up, speeds):
    return up.run("retrain", data=str(speeds), model="persistence", options={"unit": "mph"})


def test_retrain_logs_its_steps_and_then_score_uses_its_model(up, retrained, speeds):
    assert [run.info.status for run in up.tracked(retrained)] == ["FINISHED"] * 2
    wait_for(lambda: re.search("Reading.*Validating.*Training.*Registering.*champion", up.logs(retrained), re.DOTALL))
    up.run("score", data=str(speeds))
    written = {path.name for path in (up.project.home / "scores/congestion").iterdir()}
    assert written == {"predictions.csv", "warnings.csv", "page.html"}


@pytest.mark.skipif(CHROMIUM is None, reason="There is no Chromium on PATH.")
def test_in_a_browser_the_links_land_on_scores_and_the_form_has_its_boxes(up, retrained):
    links = up.links(retrained)
    score = up.tracked(retrained)[1].data.metrics["test_macro_f1"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        page.set_default_timeout(PATIENCE_S * 1000)

        page.goto(re.search(r"MLflow +(\S+)", up.process.output())[1])
        page.get_by_text(str(score)[:8]).first.wait_for()
        page.goto(links["mlflow"])
        page.get_by_role("heading", name="test_macro_f1").first.wait_for()
        page.goto(links["data-docs"])
        page.frame_locator("iframe").get_by_role("heading", name="Data Docs of speeds.csv").wait_for()

        page.goto(f"{up.prefect}/deployments/deployment/{up.deployment('retrain')['id']}/run")
        page.get_by_text("allow_poor_data").wait_for()
        expect(page.locator(".cm-content", has_text="{}")).to_have_count(2, timeout=PATIENCE_S * 1000)


def test_collect(up, tmp_path):
    with Service().running() as service:
        service.now = datetime.now(UTC)
        options = service.options().model_dump(mode="json", exclude_unset=True)
        up.run("collect", out=str(tmp_path), stations=service.cameras[0], options=options)
    assert list(tmp_path.glob("frames/*/*.jpg"))


def run_script_defaults(home):
    """The environment that `./run` gives MLflow's own commands."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROADSTATE_HOME", str(home))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        return runpy.run_path(str(ROOT / "run"))["defaults"]()


def test_a_grid_on_dask_with_a_tracking_server_and_a_lost_worker_equals_a_local_run(up, clone, reference, tmp_path):
    scheduler, tracking = free_ports(2)
    address, store = f"tcp://127.0.0.1:{scheduler}", f"http://127.0.0.1:{tracking}"
    own = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    lock = yaml.safe_load((clone.root / "dvc.lock").read_bytes())
    del lock["stages"][TRAIN]
    (clone.root / "dvc.lock").write_text(yaml.safe_dump(lock))
    clone.run("rm", "-rf", "data/models/chinatown", ".dvc/cache/runs")
    clone.environment |= {name: value for name, value in up.project.environment.items() if name.startswith("PREFECT")}
    with ExitStack() as stack:

        def start(name, *command, cwd=tmp_path, **more):
            return stack.enter_context(started(command, tmp_path / f"{name}.log", cwd, clone.environment | more))

        server = start("mlflow", "mlflow", "server", "-p", tracking, **run_script_defaults(tmp_path / "far"))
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
    run_id, _ = up.endless()
    family = up.process.family()
    os.kill(up.process.pid, signal.SIGTERM)
    assert up.process.wait(PATIENCE_S) == 0, up.process.output()
    wait_for(lambda: not any(map(alive, family)))
    assert up.tracked(run_id)[0].info.status == "KILLED"

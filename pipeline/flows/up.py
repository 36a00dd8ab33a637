"""Start the Prefect server, the deployments and the MLflow UI on loopback, watch them, and stop them together."""

import errno
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from types import FrameType

import httpx
from filelock import FileLock, Timeout

from roadstate.errors import RoadstateError, one_line
from roadstate.files import home
from roadstate.tracking.parent_runs import close_abandoned
from roadstate.tracking.store import QUIET, runs_page, tracking_uri

HOST = "127.0.0.1"
DEPLOYMENTS = ("reproduce", "retrain", "score", "collect")
START_S, STOP_S = 300, 20
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
CREATE_STORE = "from roadstate.tracking.store import open_tracking as o; print(o()[1])"
"""In a process of its own, so that this one stays small."""
FLOW_ENDED = re.compile(r"\| Flow run .* - Finished in state")
FIXED = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


@dataclass(frozen=True)
class Server:
    """A process in a group of its own, so that Ctrl-C reaches it only through us, and in the right order."""

    name: str
    process: subprocess.Popen
    log: Path

    def check(self) -> None:
        """Raise if it has ended."""
        if self.process.poll() is not None:
            lines = self.log.read_text(errors="replace").strip().splitlines() or [""]
            raise RoadstateError(f"The {self.name} stopped. {lines[-1][:400]} Its log is {self.log}.")

    def wait_until(self, ready: Callable[[], bool]) -> None:
        """`ready` may fail to connect."""
        deadline = time.monotonic() + START_S
        while time.monotonic() < deadline:
            self.check()
            with suppress(httpx.HTTPError):
                if ready():
                    return
            time.sleep(0.3)
        raise RoadstateError(f"The {self.name} did not start in {START_S} s. Its log is {self.log}.")


@contextmanager
def _server(name: str, *arguments: str) -> Iterator[Server]:
    log = home() / "logs" / f"{name.lower().replace(' ', '-')}.log"
    log.parent.mkdir(exist_ok=True)
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, *arguments],
            stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True,
        )  # fmt: skip
    try:
        yield Server(name, process, log)
    finally:
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(STOP_S)


def _check_port(port: int, flag: str) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        state = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({os.strerror(error.errno or 0)})"
        raise RoadstateError(f"Port {port} {state}. Stop what is on it, or give another with {flag}.") from None


def _set_environment(prefect: str, mlflow: str) -> None:
    """For the servers, the flows and the stages, whether or not `./run` started us."""
    os.environ.update({"PREFECT_HOME": str(home() / "prefect"), **QUIET, **os.environ, **FIXED})
    os.environ.update(
        PATH=os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
        PREFECT_API_URL=f"{prefect}/api",
        PREFECT_UI_URL=prefect,
        PREFECT_RUNNER_POLL_FREQUENCY="1",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home() / "prefect" / "ui"),
        ROADSTATE_MLFLOW_UI=mlflow,
    )


def _stop(_number: int, _frame: FrameType | None) -> None:
    """A second signal must not cut the shutdown short."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def _start(stack: ExitStack, prefect_port: int, mlflow_port: int) -> list[Server]:
    store, prefect = tracking_uri(), f"http://{HOST}:{prefect_port}"
    own_ui = not store.startswith("http")
    mlflow = f"http://{HOST}:{mlflow_port}" if own_ui else store.rstrip("/")
    if own_ui and prefect_port == mlflow_port:
        raise RoadstateError(f"Both servers are given port {prefect_port}. Give each its own.")
    _check_port(prefect_port, "--prefect-port")
    if own_ui:
        _check_port(mlflow_port, "--mlflow-port")
    hint = os.environ.get("PREFECT_API_URL") != f"{prefect}/api"
    _set_environment(prefect, mlflow)
    web, started = stack.enter_context(httpx.Client(trust_env=False)), datetime.now(UTC)
    try:
        stack.enter_context(FileLock(home() / "up.lock", timeout=0))
    except Timeout:
        raise RoadstateError(f"`roadstate up` is already running for {home()}. Use that one, or stop it.") from None
    stack.callback(close_abandoned)
    print("Starting…", file=sys.stderr, flush=True)

    def serving(flow: str) -> bool:
        found = web.get(f"{prefect}/api/deployments/name/{flow}/default").raise_for_status().json()
        return bool(found["last_polled"]) and datetime.fromisoformat(found["last_polled"]) > started

    place = ("--host", HOST, "--port")
    api = stack.enter_context(_server("Prefect server", "-m", "prefect", "server", "start", *place, str(prefect_port)))
    servers, page = [api], mlflow
    if own_ui:
        with _server("MLflow set-up", "-c", CREATE_STORE) as setup:
            if setup.process.wait():
                setup.check()
        page = runs_page(mlflow, setup.log.read_text().split()[-1])
        arguments = ("--backend-store-uri", store, "--workers", "1", *place, str(mlflow_port))
        servers.append(stack.enter_context(_server("MLflow UI", "-m", "mlflow", "server", *arguments)))
    api.wait_until(lambda: web.get(f"{prefect}/api/health").is_success)
    runner = stack.enter_context(_server("flow runner", "-m", "pipeline.flows.deployments"))
    runner.wait_until(lambda: all(map(serving, DEPLOYMENTS)))
    if own_ui:
        servers[1].wait_until(lambda: web.get(f"{mlflow}/health").is_success)
    lines = [f"Prefect      {prefect}", f"MLflow       {page}"]
    lines.append(f"Deployments  {', '.join(f'{flow}/default' for flow in DEPLOYMENTS)}")
    lines.append(f"Start one    {f'PREFECT_API_URL={prefect}/api ' * hint}./run prefect deployment run NAME --watch")
    print(*lines, "Ctrl-C stops them all.", sep="\n", flush=True)
    return [*servers, runner]


def up(prefect_port: int, mlflow_port: int) -> None:
    """Run until a signal comes, or one of the servers ends."""
    for number in STOP_SIGNALS:
        signal.signal(number, _stop)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        servers = _start(stack, prefect_port, mlflow_port)
        runs = stack.enter_context(servers[-1].log.open(errors="replace"))
        while True:
            # `--watch` shows that a run failed, but not why.
            for line in filter(FLOW_ENDED.search, runs.readlines()):
                print(line, end="", flush=True)
            close_abandoned()
            for server in servers:
                server.check()
            time.sleep(1)


if __name__ == "__main__":
    try:
        up(*map(int, sys.argv[1:]))
    except (RoadstateError, OSError) as error:
        sys.exit(f"error: {one_line(error)}")

"""Servers and commands that a test starts: on free loopback ports, and always ended with all they started."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

BIN = Path(sys.executable).parent
PATIENCE_S = 300
"""Only a failing test waits this long."""
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_for(condition, pause=0.1, check=lambda: None):
    """The condition's first true value. It may fail to connect until then."""
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if value := condition():
                return value
        check()
        time.sleep(pause)
    raise TimeoutError


class Started(psutil.Popen):
    """A process that leads a group of its own, with its output in a file."""

    def output(self):
        return self.log.read_text()

    def family(self):
        return [self, *self.children(recursive=True)] if self.poll() is None else []

    def until(self, condition, pause=0.1):
        def check():
            assert self.poll() is None, self.output()

        return wait_for(condition, pause, check)

    def kill_group(self):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()


@contextmanager
def started(command, log, cwd=None, environment=None):
    given = dict(environment or os.environ) | NO_TELEMETRY
    given["PATH"] = f"{BIN}{os.pathsep}{given['PATH']}"
    with log.open("w") as output:
        process = Started(
            list(map(str, command)), cwd=cwd, env=given, stdout=output, stderr=subprocess.STDOUT, start_new_session=True
        )
    process.log = log
    try:
        yield process
    finally:
        for member in process.family():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.kill_group()


@contextmanager
def model_server(uri, log):
    """`mlflow models serve`, as the docs give it. Yields the address to post to."""
    (port,) = free_ports(1)
    with started(["mlflow", "models", "serve", "-m", uri, "-p", port, "--env-manager", "local"], log) as server:
        server.until(lambda: httpx.get(f"http://127.0.0.1:{port}/ping", timeout=60, trust_env=False).is_success)
        yield f"http://127.0.0.1:{port}/invocations"

"""Small roads with a model for each, and a service in this process whose clock the tests move."""

import io
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import httpx
import pandas as pd
import pytest

from roadstate.api.fit import split_settings
from roadstate.api.inputs import read_data
from roadstate.artifacts.folder import save_model
from roadstate.cli import app
from roadstate.cli.running import run
from roadstate.data.simulators import freeway, winter
from roadstate.models.fitting import fit_model
from roadstate.serving import running
from roadstate.serving.settings import ServeSettings
from roadstate.tasks.preparation import prepare


@dataclass
class Roads:
    data: Path
    model: str

    @cached_property
    def table(self):
        return pd.read_csv(self.data)

    @cached_property
    def long(self):
        return self.table.melt("time", var_name="site", value_name="speed_mph").sort_values(["time", "site"])


def fit(data, folder, name, changes=None, everything=False, **options):
    """A model folder with no report, which is most of the cost of a small fit."""
    table = read_data(data, options)
    task_settings, settings = split_settings(name, table.task, changes or {})
    save_model(fit_model(prepare(table, task_settings, everything=everything), name, settings), folder)
    return str(folder)


@pytest.fixture(scope="session")
def speeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("freeway")
    freeway.write(folder, sites=6, days=10)
    return Roads(folder / "speeds.csv", "pretrained")


@pytest.fixture(scope="session")
def fitted(speeds):
    """A model whose step is fixed at five minutes."""
    folder = speeds.data.parent
    return fit(speeds.data, folder / "model", "persistence", sites=folder / "sites.csv")


@pytest.fixture(scope="session")
def surfaces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("winter")
    winter.write(folder, sites=4, days=7, size=(32, 32))
    data = folder / "surface.csv"
    return Roads(data, fit(data, folder / "model", "gradient-boosting", {"rounds": 20}, sites=folder / "sites.csv"))


class Clock:
    def __init__(self):
        self.now = time.time()

    def __call__(self):
        self.now += 0.001
        return self.now


class Client(httpx.Client):
    def deliver(self, table, status=200):
        reply = self.post("/readings", content=table.to_csv(index=False), headers={"Content-Type": "text/csv"})
        assert reply.status_code == status, reply.text
        return reply.json()

    def forecasts(self, **parameters):
        reply = self.get("/forecasts", params={"format": "csv", **parameters})
        assert reply.status_code == 200, reply.text
        return pd.read_csv(io.StringIO(reply.text), dtype={"site": str})

    def stored(self, steps):
        """The last steps, as the model is given them."""
        outlook = self.service.outlook
        return outlook.past.table([outlook.issue.time - back * outlook.step_s for back in reversed(range(steps))])


@pytest.fixture
def clock():
    return Clock()


@contextmanager
def serving(model, settings, options, clock):
    """A client of a service on a free port of loopback."""
    with running.listening(settings) as listener, running.open_service(model, settings, options, clock) as service:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = running.web_server(service)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with Client(base_url=address, trust_env=False, follow_redirects=True, timeout=120) as client:
                client.service = service
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def start(tmp_path, clock, monkeypatch):
    """Start a service on the test's store, after stopping the last one."""
    monkeypatch.setattr(running, "POLL_S", 0.02)
    with ExitStack() as stack:

        def start(model, options=None, **settings):
            stack.close()
            parsed = ServeSettings.parse({"store": tmp_path / "store", "port": 0} | settings)
            return stack.enter_context(serving(model, parsed, options or {}, clock))

        start.stop = stack.close
        yield start


@pytest.fixture
def assert_as_predicted(tmp_path):
    """The service's table must be the file of `predict --latest`, column for column."""

    def check(client, model, table, *flags):
        table.to_csv(tmp_path / "all.csv", index=False)
        arguments = ["predict", model, tmp_path / "all.csv", "--latest", "--out", tmp_path / "predicted.csv", *flags]
        assert run(app, [str(argument) for argument in arguments]) == 0
        expected, served = pd.read_csv(tmp_path / "predicted.csv", dtype={"site": str}), client.forecasts()
        assert expected["label"].notna().any()
        expected, served = (one.sort_values(["site", "horizon_min"], ignore_index=True) for one in (expected, served))
        pd.testing.assert_frame_equal(served, expected, atol=1e-5)

    return check

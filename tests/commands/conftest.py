"""Small data for each task, with awkward names, and a model fitted on each through the command."""

import io
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from roadstate.cli import app
from roadstate.cli.running import run
from roadstate.data.simulators import freeway, winter

SITES = {"sim-01": "007", "sim-02": "=1+1", "sim-03": "<img src=x onerror=alert(1)>", "sim-04": "東京 | *A*"}
CLASSES = ["-1", "=SUM(A1)", "<b>雪</b> $x$"]


@dataclass
class Result:
    status: int
    out: str
    err: str


@dataclass
class Case:
    data: Path
    model: Path
    said: Result

    def table(self):
        return pd.read_csv(self.data, dtype={"site": str, "label": str})

    def report(self):
        return (self.model / "report.md").read_text(encoding="utf-8")


class Command:
    """`roadstate`, in this process."""

    def attempt(self, *arguments):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            status = run(app, [str(argument) for argument in arguments])
        return Result(status, out.getvalue(), err.getvalue())

    def __call__(self, *arguments):
        result = self.attempt(*arguments)
        assert result.status == 0, result.err
        return result

    def refusal(self, *arguments, status=1):
        result = self.attempt(*arguments)
        assert (result.status, result.out) == (status, "")
        (line,) = result.err.splitlines()
        assert line.startswith("error: ")
        return line

    def fit(self, data, *flags, **settings):
        model = data.with_name(f"{data.stem}-model")
        changes = [part for pair in settings.items() for part in ("--set", "{}={}".format(*pair))]
        return Case(data, model, self("fit", data, "--out", model, *flags, *changes))


@pytest.fixture(scope="session")
def roadstate():
    return Command()


@pytest.fixture
def predict(roadstate, tmp_path):
    """Save a table, predict for it, and read the answers back as written."""

    def predict(case, table, *flags):
        table.to_csv(tmp_path / "new.csv", index=False)
        roadstate("predict", case.model, tmp_path / "new.csv", "--out", tmp_path / "p.csv", *flags)
        return pd.read_csv(tmp_path / "p.csv", dtype={"site": str, "label": str})

    return predict


@pytest.fixture(scope="session")
def series(roadstate, tmp_path_factory):
    random, codes = np.random.default_rng(0), np.arange(90) % 3
    values = np.sin(np.arange(16) * (1 + codes[:, None]) / 3) + random.normal(0, 0.2, (90, 16))
    table = pd.DataFrame(values.round(3)).add_prefix("t")
    table.insert(0, "label", np.array(CLASSES)[codes])
    path = tmp_path_factory.mktemp("series") / "cases.csv"
    table.to_csv(path, index=False)
    return roadstate.fit(path, textual=False, epochs=3, min_steps=20)


@pytest.fixture(scope="session")
def congestion(roadstate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("congestion")
    freeway.write(folder, sites=4, days=12)
    pd.read_csv(folder / "speeds.csv").rename(columns=SITES).to_csv(folder / "speeds.csv", index=False)
    sites = pd.read_csv(folder / "sites.csv").replace(SITES)
    sites.assign(name=["<script>alert(1)</script>", "", "", ""]).to_csv(folder / "sites.csv", index=False)
    flags = ("--sites", folder / "sites.csv", "--free-flow", 65)
    return roadstate.fit(folder / "speeds.csv", *flags, "--model", "mtp", textual=False, epochs=3)


@pytest.fixture(scope="session")
def surface(roadstate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("surface")
    winter.write(folder, sites=3, days=8, size=(32, 32))
    frames = sorted(folder.rglob("*.jpg"))
    frames[0].unlink()
    frames[1].unlink()
    frames[2].write_bytes(frames[2].read_bytes()[:700])
    return roadstate.fit(folder / "surface.csv", inputs="fields", epochs=4)


@pytest.fixture(params=["series", "congestion", "surface"])
def case(request):
    return request.getfixturevalue(request.param)

"""The installed command, in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.data.local_server import Answer, serve

ROADSTATE = Path(sys.executable).with_name("roadstate")


def execute(*arguments, **environment):
    return subprocess.run(
        [ROADSTATE, *map(str, arguments)], capture_output=True, text=True, env=os.environ | environment
    )


def imported(*arguments):
    done = execute(*arguments, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0
    names = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in names
    return names


@pytest.mark.parametrize("arguments", [["--help"], ["fit", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    assert not imported(*arguments) & {"numpy", "pandas", "polars", "torch", "sklearn", "matplotlib", "mlflow"}


def test_inspect_and_label_need_no_torch(surface, congestion, tmp_path):
    assert "torch" not in imported("inspect", surface.data)
    assert not imported("label", congestion.data, "--out", tmp_path / "l.csv") & {"torch", "great_expectations"}


def test_predict_imports_nothing_that_only_fit_needs(congestion, tmp_path):
    names = imported("predict", congestion.model, congestion.data, "--latest", "--out", tmp_path / "p.csv")
    assert not names & {"great_expectations", "mlflow", "matplotlib", "sklearn", "transformers", "timm"}


@pytest.mark.parametrize(("arguments", "status"), [(["label", "absent.csv", "--out", "l.csv"], 1), (["label"], 2)])
def test_a_fault_gives_a_status_and_one_line(arguments, status, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = execute(*arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (status, "", 1)


def test_a_text_encoder_that_cannot_be_downloaded(series, tmp_path):
    with serve(lambda *_: Answer(status=404)) as address:
        hub = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_CACHE": str(tmp_path / "hub")}
        done = execute("fit", series.data, "--out", tmp_path / "m", ROADSTATE_HOME=str(tmp_path / "home"), **hub)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "all-MiniLM-L6-v2" in line
    assert "--set text_encoder=FOLDER" in line
    assert not (tmp_path / "m").exists()

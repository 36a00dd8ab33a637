"""Each fault ends in one line that names its cause, and harms no file."""

import json
import os
import shutil
from pathlib import Path

import pytest

from roadstate.api import fit as fit_api


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", ["inspect", "label", "fit", "evaluate", "predict"])
@pytest.mark.parametrize(
    "content", [None, b"", bytes(range(256)) * 9, b"time,a\n"], ids=["none", "empty", "binary", "head"]
)
def test_data_that_is_missing_or_unreadable(roadstate, congestion, command, content):
    if content is not None:
        Path("speeds.csv").write_bytes(content)
    model = [congestion.model] * (command in ("evaluate", "predict"))
    out = ["--out", "result.csv"] * (command in ("label", "fit", "predict"))
    assert "speeds.csv" in roadstate.refusal(command, *model, "speeds.csv", *out)
    assert not Path("result.csv").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--model", "mpt"], "Unknown model 'mpt'. Use one of: speednet, mtp,"),
        (["--model", "mmtransformer"], "not for series"),
        (["--set", "epoch=3"], "Unknown setting 'epoch'"),
        (["--set", "epochs"], "KEY=VALUE"),
        (["--set", "epochs=many"], "epochs='many'"),
        (["--set", "lr=nan"], "lr='nan'"),
        (["--task", "ice"], "congestion"),
        (["--seed", "-1"], "seed"),
        (["--label-column", "kind"], "kind"),
    ],
)
def test_an_unknown_name_key_or_value(roadstate, series, flags, cause):
    assert cause in roadstate.refusal("fit", series.data, "--out", "m", *flags)
    assert not Path("m").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fti"], "fti"),
        (["fit"], "DATA"),
        (["fit", "a.csv"], "--out"),
        (["fit", "a.csv", "--out"], "--out"),
        (["fit", "a.csv", "--out", "m", "--seed", "x"], "--seed"),
        (["predict", "m", "a.csv", "--out", "p.csv", "--lastest"], "--latest"),
    ],
)
def test_a_fault_in_the_command_line(roadstate, arguments, cause):
    assert cause in roadstate.refusal(*arguments, status=2)


def test_no_command_gives_the_help(roadstate):
    result = roadstate.attempt()
    assert result.status == 2
    assert result.err == roadstate("--help").out


def test_a_single_class(roadstate, series, congestion, surface):
    speeds = congestion.table().head(400)
    speeds.iloc[:, 1:] = 66.0
    tables = {
        "'a'": series.table().assign(label="a"),
        "'low'": speeds,
        "dry_wet": surface.table().assign(surface="dry"),
    }
    for only, table in tables.items():
        table.to_csv("one.csv", index=False)
        assert only in roadstate.refusal("fit", "one.csv", "--out", "m", "--model", "gradient-boosting")


def test_series_of_another_shape_or_with_another_class(roadstate, series):
    series.table().iloc[:, :9].to_csv("short.csv", index=False)
    assert "16" in roadstate.refusal("predict", series.model, "short.csv", "--out", "p.csv")
    series.table().assign(label="other").to_csv("other.csv", index=False)
    assert "'other'" in roadstate.refusal("evaluate", series.model, "other.csv")
    series.table().drop(columns="label").to_csv("bare.csv", index=False)
    assert "no labels" in roadstate.refusal("evaluate", series.model, "bare.csv")


@pytest.mark.parametrize("task", ["series", "congestion", "surface"])
@pytest.mark.parametrize("command", [("evaluate",), ("predict", "--out", "p.csv")])
def test_data_of_another_task(roadstate, request, task, command):
    model = request.getfixturevalue(task).model
    for other in sorted({"series", "congestion", "surface"} - {task}):
        line = roadstate.refusal(command[0], model, request.getfixturevalue(other).data, *command[1:])
        assert f"is for {task}" in line
        assert f"{other} data" in line


def test_warnings_that_cannot_be_given(roadstate, series, congestion):
    flags = ("--out", "p.csv", "--warnings", "w.csv")
    assert "series" in roadstate.refusal("predict", series.model, series.data, *flags)
    assert "between 0 and 1" in roadstate.refusal(
        "predict", congestion.model, congestion.data, *flags, "--false-alarm-rate", 5
    )
    assert not Path("p.csv").exists()


def test_series_have_no_rule_to_label_them(roadstate, series):
    assert "holds series" in roadstate.refusal("label", series.data, "--out", "l.csv")


@pytest.mark.parametrize("out", ["papers", "papers/thesis.txt", "keras", "m", "."])
def test_fit_overwrites_nothing_but_a_model(roadstate, series, tmp_path, out):
    shutil.copytree(series.model, "m")
    for name in ("papers/thesis.txt", "keras/model.json", "m/notes.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text('{"format": "mine"}')
    before = contents(tmp_path)
    assert out in roadstate.refusal("fit", series.data, "--out", out)
    assert contents(tmp_path) == before


def test_a_place_that_cannot_be_written_is_refused_before_the_work(roadstate, congestion, monkeypatch):
    monkeypatch.setattr(fit_api, "fit_model", lambda *_, **__: pytest.fail("It trained."))
    Path("file").touch()
    assert "cannot be written" in roadstate.refusal("fit", congestion.data, "--out", "file/m")
    flags = ("--out", "p.csv", "--html", "file/sub/p.html")
    assert "cannot be written" in roadstate.refusal("predict", congestion.model, congestion.data, *flags)
    assert not Path("p.csv").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "label in/speeds.csv --out in/speeds.csv",
        "label in/speeds.csv --out link.csv",
        "label in --out in/speeds.csv",
        "label in/speeds.csv --sites sites.csv --out ./sites.csv",
        "label in/speeds.csv --out in",
        "label in/speeds.csv --out pipe",
        "predict m in/speeds.csv --out m/model.json",
        "predict m in/speeds.csv --out p.csv --html m/report.md",
        "predict m in/speeds.csv --out p.csv --warnings in/../in/speeds.csv",
        "predict m in/speeds.csv --out p.csv --warnings p.csv",
    ],
)
def test_outputs_never_overwrite_inputs(roadstate, congestion, tmp_path, arguments):
    shutil.copytree(congestion.model, "m")
    Path("in").mkdir()
    shutil.copy(congestion.data, "in")
    shutil.copy(congestion.data.with_name("sites.csv"), ".")
    Path("link.csv").symlink_to("in/speeds.csv")
    os.mkfifo("pipe")
    before = contents(tmp_path)
    assert Path(arguments.split()[-1]).name in roadstate.refusal(*arguments.split())
    assert contents(tmp_path) == before


def test_any_file_of_a_model_that_is_cut_off_or_gone_is_noticed(roadstate, series):
    model = shutil.copytree(series.model, Path("m"))
    paths = [*model.glob("*.json"), *model.glob("*.safetensors")]
    assert len(paths) >= 8
    for path in paths:
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        assert path.name in roadstate.refusal("evaluate", model, series.data)
        path.unlink()
        assert path.name in roadstate.refusal("evaluate", model, series.data)
        path.write_bytes(whole)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "keras"}, "that `roadstate fit` wrote"),
        ({"version": 99}, "format 99"),
        ({"model": "os:system"}, "model.json is changed"),
        ({"model": "os:system", "version": 1}, "model.json is changed"),
        ({"task": "congestion"}, "damaged"),
        ({"settings": {"width": 3}}, "damaged"),
        ({"files": None}, "damaged"),
    ],
)
def test_a_foreign_model_folder(roadstate, series, change, cause):
    manifest = shutil.copytree(series.model, Path("m")) / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    assert cause in roadstate.refusal("predict", "m", series.data, "--out", "p.csv")


def test_a_model_that_is_not_there(roadstate, series):
    assert "does not exist" in roadstate.refusal("evaluate", "m", series.data)
    assert "that `roadstate fit` wrote" in roadstate.refusal("evaluate", series.data, series.model)

"""`roadstate preset`, and what `configure` makes of each preset."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from pipeline.configure import configure
from roadstate.api.presets import use_preset
from roadstate.cli import app
from roadstate.errors import RoadstateError
from roadstate.models.networks.mmtransformer.settings import PAPER_ENCODER

ROOT = Path(__file__).parents[2]
BEFORE, AFTER = (
    "# Mine.\nthreads:   2  # two\n\n# The preset.\n",
    "\n# Also mine.\ntrain: {mtp: {series: {lr: 1.0e-3}}}\n",
)


@pytest.fixture
def params(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "pipeline", tmp_path / "pipeline")
    shutil.copy(ROOT / "requirements.lock", tmp_path)
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copy(ROOT / "params.yaml", tmp_path))


def preset_of(path):
    return yaml.safe_load(path.read_bytes())["preset"]


def recipe(name):
    return json.loads(Path("data/recipes", name).read_bytes())


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_presets_section_changes(params, newline):
    params.write_text(f"{BEFORE}preset:\n  name: old\n# inside\n  folds: 3  # gone\n{AFTER}", newline=newline)
    assert CliRunner().invoke(app, ["preset", "full"]).exit_code == 0
    text = params.read_bytes().decode()
    assert text.startswith(BEFORE.replace("\n", newline))
    assert text.endswith(AFTER.replace("\n", newline))
    assert preset_of(params) == preset_of(ROOT / "pipeline/presets/full.yaml")


def test_a_task_that_a_preset_leaves_out_gets_empty_lists(params):
    Path("pipeline/presets/mine.yaml").write_text("preset: {name: mine, folds: 0}")
    use_preset("mine")
    assert preset_of(params)["surface"]["ablate"]["models"] == []


def test_going_back_restores_the_file(params):
    use_preset("quick")
    quick = params.read_bytes()
    use_preset("paper")
    assert params.read_bytes() != quick
    use_preset("quick")
    assert params.read_bytes() == quick


def test_faults_are_named_and_change_nothing(params, tmp_path_factory, monkeypatch):
    before = params.read_bytes()
    with pytest.raises(RoadstateError, match="full, paper, quick"):
        use_preset("fast")
    with pytest.raises(RoadstateError, match=r"Unknown table 'x'.*branches"):
        use_preset("full", "x")
    assert params.read_bytes() == before
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    with pytest.raises(RoadstateError, match="checkout"):
        use_preset("quick")


def test_a_run_narrows_to_one_table(params):
    use_preset("full", "attention")
    configure()
    plan = recipe("report.json")
    assert plan["preset"] == "full-attention"
    assert {table["name"] for table in plan["experiments"]} == {"attention"}
    assert [list(task["models"]) for task in plan["tasks"].values() if task["datasets"]] == [
        ["mmtransformer", "mmtransformer-paper"]
    ]
    use_preset("full", "melbourne")
    configure()
    assert [name for task in recipe("report.json")["tasks"].values() for name in task["datasets"]] == ["melbourne"]
    assert not recipe("report.json")["experiments"]


def test_paper_states_its_stride_and_has_the_papers_encoder(params):
    said = use_preset("paper")
    assert "stride of 1" in said
    assert "hours on one GPU" in said
    configure()
    settings = recipe("eismoinfo/train/mmtransformer-paper.json")["fit"]["settings"]
    assert (settings["encoder"], settings["fine_tune"]) == (PAPER_ENCODER["encoder"], True)


def test_a_variant_that_equals_another_run_is_not_trained(params):
    use_preset("full")
    configure()
    tables = {(one["name"], one["dataset"], one["model"]): one["rows"] for one in recipe("report.json")["experiments"]}
    (concatenation,) = tables["attention", "simulated-winter", "mmtransformer-paper"]
    assert (concatenation["model"], concatenation["variant"]) == ("concatenation", "")
    assert "concatenation" not in recipe("simulated-winter/ablate/mmtransformer-paper.json")["variants"]
    variants = recipe("chinatown/ablate/mtp-paper.json")["variants"]
    assert "lr=0.001" in variants
    assert not {"lr=0.0001", "width=128", "without-context"} & variants.keys()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lightts]", "lights]", "Unknown model 'lights'"),
        ("melbourne,", "metr-la,", "is congestion data"),
        ("branches:", "twigs:", "Unknown experiment 'twigs'"),
        ("datasets: [chinatown]", "datasets: [pems-sf]", "pems-sf is ablated"),
        ("branches: {}", "branches: {variants: {a: {visal: false}}}", "Unknown setting 'visal'"),
        ("own_data: {}", "own_data: {metr-la: {task: congestion, path: a.csv}}", "Give yours another name"),
        ("own_data: {}", "own_data: {../up: {task: congestion, path: a.csv}}", "cannot be used"),
        ("melbourne,", "sydney,", "add it to own_data"),
        ("folds: 0", "folds: 1", "One fold"),
    ],
)
def test_a_fault_in_params_is_named(params, old, new, message):
    use_preset("quick")
    params.write_text(params.read_text().replace(old, new))
    with pytest.raises(RoadstateError, match=message):
        configure()


def recipes():
    configure()
    return {str(path.relative_to("data/recipes")): path.read_text() for path in Path("data/recipes").rglob("*.json")}


def changed_by(path, old, new):
    """The recipes that an edit changes."""
    before = recipes()
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    after = recipes()
    return {name for name in before if before[name] != after[name]}


def test_a_locked_version_reaches_the_stages_that_use_the_library(params):
    use_preset("quick")
    lock = Path("requirements.lock")
    assert changed_by(lock, "\nmlflow==", "\nmlflow==1") == set()
    torch = changed_by(lock, "\ntorch==", "\ntorch==1")
    assert {"chinatown/train/mtp.json", "chinatown/augment.json"} <= torch
    assert not {"chinatown/download.json", "chinatown/validate.json", "chinatown/split.json"} & torch
    lightgbm = changed_by(lock, "\nlightgbm==", "\nlightgbm==1")
    assert "chinatown/train/gradient-boosting.json" in lightgbm
    assert "chinatown/train/mtp.json" not in lightgbm
    assert not any("not locked" in text for text in recipes().values())


def test_a_setting_or_a_data_set_of_one_task_leaves_the_others_alone(params):
    use_preset("quick")
    horizons = changed_by(params, "[15, 30, 60]", "[15, 30]")
    assert horizons == {"simulated-freeway/split.json", "simulated-freeway/encode.json"}
    assert changed_by(params, "melbourne,", "melbourne, pems-sf,") == {"report.json"}


def test_the_files_that_a_module_names_are_part_of_its_source(params):
    assert any(name.endswith("templates/README.md.j2") for name in json.loads(recipes()["report.json"])["source"])

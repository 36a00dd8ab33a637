"""The DAG under real DVC and MLflow. The tests share one project, and leave it as they found it."""

import json
import re

import pytest
from mlflow import MlflowClient

VARIANTS = {"without-visual": {"visual": False}, "diverging": {"lr": 1e30}, "one-hot": {"soft_label": 0}}
EXPERIMENTS = {"own": {"title": "Mine | <b>", "variants": VARIANTS}, "width": {"values": [8, 16]}}
ABLATE = {"datasets": ["chinatown"], "models": ["mtp"], "experiments": EXPERIMENTS}

pytestmark = pytest.mark.xdist_group("stages")


@pytest.fixture(scope="module")
def done(make_project):
    project = make_project(models=["mtp", "lightts"], ablate=ABLATE)
    project.ran = project.repro()
    project.commit()
    return project


def test_every_kind_of_stage_runs_once(done):
    kinds = ["configure", "download", "validate", "label", "split", "encode", "augment", "train", "evaluate", "ablate"]
    assert {re.split("[-@]", stage)[0] for stage in done.ran} == {*kinds, "report"}
    assert done.repro() == []
    assert '"evaluate-series@chinatown-mtp" -> "report"' in done.run("dvc", "dag", "--dot").stdout


def test_a_diverged_run_is_reported_beside_the_others(done):
    rows = done.results()
    assert ",".join(rows[0]) == (
        "dataset,horizon_min,model,variant,seed,n_test,accuracy,macro_precision,macro_recall,macro_f1,mae,rmse,coverage"
    )
    assert [(row["model"], row["variant"], row["n_test"]) for row in rows] == [
        ("mtp", "", "343"),
        ("lightts", "", "343"),
        ("mtp", "without-visual", "343"),
        ("mtp", "diverging", ""),
        ("mtp", "width=8", "343"),
    ]
    page = (done.root / "reports/tiny/README.md").read_text()
    assert "1 of 5 runs failed" in page
    assert re.search(r"\| chinatown \| mtp \| diverging \| 0 \| .*diverged", page)


def test_the_report_opens_with_findings_and_links_all_its_figures(done):
    folder = done.root / "reports/tiny"
    page = (folder / "README.md").read_text()
    assert re.findall("^## (.+)", page, re.MULTILINE)[0] == "Findings"
    assert f"| mtp | 1 | {float(done.results()[0]['accuracy']):.3f} |" in page
    assert "not run (0.759)" in page
    assert "<b>" not in page
    assert (folder / re.search(r"\[Data Docs]\((.+?)\)", page)[1]).is_file()
    linked = sorted(re.findall(r"]\(figures/(.+)\)", page))
    assert linked == sorted(path.name for path in (folder / "figures").iterdir())
    assert len(linked) >= 5


def test_dvc_shows_metrics_and_plots(done):
    metrics = json.loads(done.run("dvc", "metrics", "show", "--json").stdout)[""]["data"]
    accuracy = metrics["data/results/chinatown/mtp.json"]["data"]["accuracy"]
    assert accuracy == pytest.approx(float(done.results()[0]["accuracy"]))
    assert metrics["data/results/chinatown/mtp.ablations.json"]["data"]["diverging"] == {"failed_runs": 1}
    plots = json.loads(done.run("dvc", "plots", "show", "--json").stdout)
    assert not plots.get("errors")
    (confusion,) = plots["data"]["data/plots/chinatown/mtp-confusion.json"]
    assert sum(cell["count"] for cell in confusion["content"]["data"]["values"]) == 343
    assert "data/plots/chinatown/mtp-curve.json" in plots["data"]


def test_mlflow_holds_each_run_whole(done):
    client = MlflowClient(f"sqlite:///{done.home / 'mlflow.db'}")
    runs = client.search_runs([client.get_experiment_by_name("roadstate").experiment_id])
    (run,) = [run for run in runs if run.info.run_name == "chinatown mtp seed 0"]
    assert run.data.params["width"] == "16"
    assert run.data.metrics["test_accuracy"] == pytest.approx(float(done.results()[0]["accuracy"]), abs=1e-6)
    assert "validation_macro_f1" in run.data.metrics
    assert [point.step for point in client.get_metric_history(run.info.run_id, "epoch_train_loss")] == [1, 2]
    files = {file.path for folder in ("model", "figures") for file in client.list_artifacts(run.info.run_id, folder)}
    assert {"model/weights.safetensors", "figures/confusion.png", "figures/curves.png"} <= files
    assert len(run.data.tags["data_hash"]) == 64
    assert run.data.tags["mlflow.source.git.commit"] == done.run("git", "rev-parse", "HEAD~").stdout.strip()
    assert [run.info.run_name for run in runs if run.info.status == "FAILED"] == ["chinatown mtp diverging seed 0"]


def test_the_runs_of_one_dvc_repro_nest_under_one_parent_that_shows_their_scores(done):
    client = MlflowClient(f"sqlite:///{done.home / 'mlflow.db'}")
    experiment = client.get_experiment_by_name("roadstate").experiment_id
    runs = {run.info.run_name: run for run in client.search_runs([experiment])}
    (parent,) = (run for name, run in runs.items() if name.startswith("dvc repro"))
    for name in ("chinatown mtp seed 0", "chinatown lightts seed 0"):
        assert runs[name].data.tags["mlflow.parentRunId"] == parent.info.run_id
        assert parent.data.metrics[f"{name}/test_macro_f1"] == runs[name].data.metrics["test_macro_f1"]
    assert parent.info.status == "FINISHED"


def test_an_edit_reruns_what_it_can_change_and_nothing_else(done):
    """One baseline and one table can. Tracking, the cluster and the other tasks cannot."""
    package = done.root / "src/roadstate"
    edited = [
        package / "models/networks/baselines/lightts.py",
        package / "study/score_tables.py",
        package / "data/download.py",
        *package.glob("tracking/*.py"),
        *package.glob("tasks/congestion/*.py"),
        *package.glob("tasks/surface/*.py"),
        *package.glob("features/weather/*.py"),
        *package.glob("features/speeds/*.py"),
        done.root / "pipeline/cluster.py",
        done.root / "pipeline/tracking.py",
    ]
    for path in edited:
        path.write_text(path.read_text() + "# changed\n")
    done.run("python", "-m", "pipeline.configure")
    stale = set(json.loads(done.run("dvc", "status", "--json").stdout))
    done.run("git", "checkout", ".")
    done.run("dvc", "checkout", "--force", "configure")
    assert stale == {"configure", "train-series@chinatown-lightts", "evaluate-series@chinatown-lightts", "report"}


def test_an_experiment_reruns_what_its_parameter_reaches(done):
    before = done.results()
    said = done.run("dvc", "exp", "run", "-S", "preset.settings.lightts.series.epochs=6").stdout
    ran, after = re.findall(r"Running stage '(.+)'", said), done.results()
    done.run("git", "checkout", ".")
    done.run("dvc", "checkout", "--force")
    assert ran == ["configure", "train-series@chinatown-lightts", "evaluate-series@chinatown-lightts", "report"]
    assert [row["model"] for row, old in zip(after, before, strict=True) if row != old] == ["lightts"]


def test_another_clone_writes_the_same_bytes_and_so_the_same_dvc_lock(done, make_project):
    other = make_project(models=["mtp", "lightts"], ablate=ABLATE)
    other.run_in_one_process()
    first, second = done.outputs(), other.outputs()
    assert {"reports/tiny/results.csv", "data/validation/chinatown/index.html"} <= first.keys() == second.keys()
    assert [name for name in first if first[name] != second[name]] == []

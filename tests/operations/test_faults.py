"""Faults during `dvc repro`. None may lose finished work, or leave a partial output that passes for a whole one."""

import json
import resource
import shutil
import subprocess

import torch

from tests.operations.processes import PATIENCE_S, free_ports, started
from tests.operations.projects import TRAIN, copy_of, mlflow_runs, trained

AGAIN = ("dvc", "repro", "--single-item", "--force", TRAIN)


def fit_seconds(project):
    """Of seed 0. Fitting it again would log another figure."""
    (run,) = (run for run in mlflow_runs(project) if run.info.run_name.endswith("seed 0"))
    return run.data.metrics["fit_seconds"]


def test_after_kill_9_a_rerun_keeps_the_finished_seed_and_resumes_the_other(clone, reference, tmp_path):
    def second_seed_under_way():
        done = [path.parent for path in clone.home.glob("checkpoints/*/outcome.json")]
        return done and [path for path in clone.home.glob("checkpoints/*/first.pt") if path.parent not in done]

    with started(AGAIN, tmp_path / "log", clone.root, clone.environment) as run:
        (checkpoint,) = run.until(second_seed_under_way, pause=0.01)
        run.kill_group()
    assert trained(clone) == {}
    assert "RUNNING" not in {run.info.status for run in mlflow_runs(clone)}
    finished = fit_seconds(clone)

    # A mark that reaches the model's record only if training goes on from the checkpoint.
    saved = torch.load(checkpoint)
    saved["curve"][0]["train_loss"] = 123.0
    torch.save(saved, checkpoint)
    clone.repro("--single-item", "--force", TRAIN)
    assert json.loads(trained(clone)["seed-1/model/training.json"])["curve"][0]["train_loss"] == 123.0
    assert trained(clone, "*.safetensors") == trained(reference, "*.safetensors")
    assert fit_seconds(clone) == finished


def test_a_full_disk_is_one_line_and_no_failed_model(clone, reference):
    def fill_disk():
        """No file may grow past 16 kB, which is too little for a checkpoint."""
        resource.setrlimit(resource.RLIMIT_FSIZE, (16_000, 16_000))

    shutil.rmtree(clone.root / "data/models/chinatown/lightts")
    stage = ["python", "-B", "-m", "pipeline.train", "chinatown", "lightts"]
    full = subprocess.run(
        stage, cwd=clone.root, env=clone.environment, preexec_fn=fill_disk, capture_output=True, text=True
    )
    assert full.returncode == 1
    (line,) = full.stderr.splitlines()
    assert "free space" in line
    assert trained(clone) == {}
    assert [path for path in clone.home.glob("checkpoints/*/*") if path.is_file()] == []
    clone.run(*stage)
    assert trained(clone) == trained(reference)


def test_two_runs_at_once_share_a_home_and_both_end_whole(reference, tmp_path):
    one, other = (copy_of(reference, tmp_path / name) for name in ("one", "other"))
    other.environment["ROADSTATE_HOME"] = str(one.home)
    with (
        started(AGAIN, tmp_path / "one.log", one.root, one.environment) as first,
        started(AGAIN, tmp_path / "other.log", other.root, other.environment) as second,
    ):
        assert (first.wait(PATIENCE_S), second.wait(PATIENCE_S)) == (0, 0), first.output() + second.output()
    assert trained(one) == trained(other) == trained(reference)
    assert sum("seed" in run.info.run_name for run in mlflow_runs(one)) == 2


def test_with_the_tracking_server_down_the_work_is_done_and_a_warning_says_so(clone, reference):
    clone.environment["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{free_ports(1)[0]}"
    clone.environment["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"
    assert "chinatown lightts seed 1 is not in MLflow" in clone.run(*AGAIN).stderr
    assert trained(clone) == trained(reference)


def test_a_remote_brings_the_results_to_another_checkout(clone, reference, tmp_path):
    clone.run("dvc", "remote", "add", "--default", "--local", "store", tmp_path / "remote")
    clone.run("dvc", "push")
    for folder in ("data", ".dvc/cache"):
        shutil.rmtree(clone.root / folder)
    clone.run("dvc", "pull")
    assert trained(clone) == trained(reference)
    assert clone.repro() == []

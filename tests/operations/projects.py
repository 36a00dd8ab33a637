"""Small checkouts to run the pipeline in."""

import copy
import shutil

from tests.operations.processes import NO_TELEMETRY
from tests.pipeline.conftest import Project

TRAIN = "train-series@chinatown-lightts"


def new_project(folder):
    """Two seeds of a small network, which saves a checkpoint after every epoch."""
    project = Project(folder, models=["lightts"], seeds=2)
    # `./run pytest` points these at the user's own records.
    project.environment = {k: v for k, v in project.environment.items() if not k.startswith(("MLFLOW_", "PREFECT_"))}
    project.environment |= NO_TELEMETRY
    params = project.params()
    params["preset"]["settings"]["lightts"] = {"series": {"epochs": 30, "min_steps": 120}}
    project.write_params(params)
    loop = project.root / "src/roadstate/training/loop.py"
    assert "CHECKPOINT_EVERY_S = 5.0" in loop.read_text()
    loop.write_text(loop.read_text().replace("CHECKPOINT_EVERY_S = 5.0", "CHECKPOINT_EVERY_S = 0.0"))
    return project


def copy_of(project, folder):
    """The same files and DVC cache, with an empty home."""
    other = copy.copy(project)
    other.root, other.home = shutil.copytree(project.root, folder / "project"), folder / "home"
    places = {"PYTHONPATH": other.root / "src", "ROADSTATE_HOME": other.home, "DVC_SITE_CACHE_DIR": folder / "dvc-site"}
    other.environment = project.environment | {name: str(path) for name, path in places.items()}
    return other


def trained(project, pattern="*"):
    """The content of each file that `train` wrote."""
    folder = project.root / "data/models/chinatown/lightts"
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob(pattern) if path.is_file()}


def mlflow_runs(project, uri=None):
    from mlflow import MlflowClient

    client = MlflowClient(uri or f"sqlite:///{project.home / 'mlflow.db'}")
    return client.search_runs([client.get_experiment_by_name("roadstate").experiment_id])

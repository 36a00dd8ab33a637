import os

import pytest

from roadstate.data.simulators import freeway
from tests.operations.processes import NO_TELEMETRY
from tests.operations.projects import copy_of, new_project, trained

os.environ.update(NO_TELEMETRY)


@pytest.fixture(scope="session")
def reference(tmp_path_factory, own_home):
    """A project in which every stage has run, undisturbed."""
    project = new_project(tmp_path_factory.mktemp("reference"))
    project.run_in_one_process()
    project.run("dvc", "commit", "--force")
    assert len(trained(project, "weights.safetensors")) == 2
    return project


@pytest.fixture
def clone(reference, tmp_path):
    return copy_of(reference, tmp_path)


@pytest.fixture(scope="session")
def speeds(tmp_path_factory):
    """Twelve days of a simulated freeway with four sites."""
    folder = tmp_path_factory.mktemp("freeway")
    freeway.write(folder, sites=4, days=12)
    return folder / "speeds.csv"


@pytest.fixture(scope="module")
def own_registry(tmp_path_factory):
    """A home for one module's models, and MLflow's own functions pointed at it."""
    home = tmp_path_factory.mktemp("registry")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROADSTATE_HOME", str(home))
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{home / 'mlflow.db'}")
        yield home

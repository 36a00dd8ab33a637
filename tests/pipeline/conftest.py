"""A copy of the project in a temporary folder, with a preset that runs in seconds and downloads nothing."""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
COPIED = (
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvcignore",
    ".gitignore",
    "dvc.yaml",
    "params.yaml",
    "requirements.lock",
    "pipeline",
    "src",
)
NOTHING = {"datasets": [], "models": [], "seeds": 1, "ablate": {"datasets": [], "models": []}}
TASKS = re.findall(r"^  download-(\w+):", (ROOT / "dvc.yaml").read_text(), re.MULTILINE)
TINY = {
    "name": "tiny",
    "folds": 0,
    **dict.fromkeys(TASKS, NOTHING),
    "series": NOTHING | {"datasets": ["chinatown"], "models": ["mtp"]},
    "settings": {
        "mtp": {"series": {"textual": False, "width": 16, "epochs": 2, "min_steps": 10}},
        "lightts": {"series": {"epochs": 2, "min_steps": 10}},
    },
}
IN_ONE_PROCESS = """
import gc
from importlib import import_module
from dvc.repo import Repo
from networkx import topological_sort
from pipeline.stage import name_plugins

gc.set_threshold(200_000)
name_plugins()
for stage in reversed(list(topological_sort(Repo().index.graph))):
    module, *arguments = stage.cmd.split()[2:]
    getattr(import_module(module), module.partition(".")[2])(*arguments)
"""


class Project:
    """A git repository with its own source, home and MLflow database."""

    def __init__(self, folder, **series):
        self.root, self.home = folder / "project", folder / "home"
        (self.root / ".dvc").mkdir(parents=True)
        for name in COPIED:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy2)(ROOT / name, self.root / name)
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(self.root / "src"),
            "ROADSTATE_HOME": str(self.home),
            "DVC_SITE_CACHE_DIR": str(folder / "dvc-site"),
            "DVC_NO_ANALYTICS": "1",
            # Else every stage compiles the copied source again.
            "PYTHONDONTWRITEBYTECODE": "",
        }
        self.write_params(self.params() | {"preset": TINY | {"series": TINY["series"] | series}})
        self.run("git", "init", "-q")
        self.run("git", "config", "user.name", "test")
        self.run("git", "config", "user.email", "test@example.invalid")
        self.commit()

    def params(self):
        return yaml.safe_load((self.root / "params.yaml").read_bytes())

    def write_params(self, params):
        dumper = type("Plain", (yaml.SafeDumper,), {"ignore_aliases": lambda *_: True})
        (self.root / "params.yaml").write_text(yaml.dump(params, Dumper=dumper, sort_keys=False))

    def commit(self):
        self.run("git", "add", "-A")
        self.run("git", "commit", "-qm", "A state of the project")

    def run(self, *command, check=True):
        """Run a command in the project's root."""
        done = subprocess.run(command, cwd=self.root, env=self.environment, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout[-3000:] + done.stderr[-3000:]
        return done

    def repro(self, *arguments):
        """The stages that `dvc repro` ran."""
        return re.findall(r"Running stage '(.+)'", self.run("dvc", "repro", *arguments).stdout)

    def run_in_one_process(self):
        """Run every stage of DVC's graph, paying for the imports once."""
        self.run("python", "-c", IN_ONE_PROCESS)

    def outputs(self):
        """The content of every file that the stages wrote."""
        paths = [*self.root.glob("data/**/*"), *self.root.glob("reports/**/*")]
        return {str(path.relative_to(self.root)): path.read_bytes() for path in paths if path.is_file()}

    def results(self, preset="tiny"):
        with (self.root / "reports" / preset / "results.csv").open() as file:
            return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def make_project(tmp_path_factory, own_home):
    """Makes a Project. Keywords replace entries of the preset's `series`, such as `models=["mtp", "lightts"]`."""
    return lambda **series: Project(tmp_path_factory.mktemp("pipeline"), **series)


@pytest.fixture
def project(make_project):
    """Chinatown and a small MTP. Nothing has run yet."""
    return make_project()

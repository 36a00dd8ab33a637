"""A user's own data set and model, named in params.yaml, with no edit to the package."""

import json
import shutil

from pipeline.validate import validate
from roadstate.data.simulators import freeway, winter
from tests.pipeline.conftest import NOTHING

MODEL = """
import roadstate
from roadstate.models.rules.persistence import Persistence


class Stubborn(Persistence):
    pass


roadstate.register_model("stubborn", Stubborn)
"""


def test_they_reach_the_report_and_an_edit_to_either_is_seen(project, tmp_path):
    freeway.write(tmp_path, sites=2, days=8)
    (project.root / "pipeline/mine.py").write_text(MODEL)
    params = project.params()
    params["own_data"] = {"ring": {"task": "congestion", "path": str(tmp_path), "credit": "From the ring road."}}
    params["plugins"] = ["pipeline.mine"]
    params["preset"] |= {"series": NOTHING, "congestion": NOTHING | {"datasets": ["ring"], "models": ["stubborn"]}}
    params["train"] = {"mtp": {"congestion": {"textual": False}}}
    project.write_params(params)

    project.run_in_one_process()

    assert [(row["dataset"], row["model"]) for row in project.results()] == [("ring", "stubborn")] * 3
    assert "From the ring road." in (project.root / "reports/tiny/README.md").read_text()
    project.run("dvc", "commit", "--force")
    speeds = tmp_path / "speeds.csv"
    speeds.write_text(speeds.read_text() + "\n")
    (project.root / "pipeline/mine.py").write_text(MODEL + "# changed\n")
    assert project.repro("configure") == ["checksum@ring", "configure"]
    stale = {stage.partition("-")[0] for stage in json.loads(project.run("dvc", "status", "--json").stdout)}
    assert stale == {"download", "train", "evaluate"}


def test_frames_are_recorded_alike_in_any_folder(tmp_path, monkeypatch):
    recipe = {"own": True, "file": None, "options": {}, "about": {"name": "cameras"}}
    winter.write(tmp_path / "one/data/raw/cameras", sites=1, days=1, size=(16, 16))
    (tmp_path / "one/data/recipes/cameras").mkdir(parents=True)
    (tmp_path / "one/data/recipes/cameras/validate.json").write_text(json.dumps(recipe))
    shutil.copytree(tmp_path / "one", tmp_path / "other")
    records = []
    for clone in (tmp_path / "one", tmp_path / "other"):
        monkeypatch.chdir(clone)
        validate("cameras")
        records.append((clone / "data/valid/cameras/data.json").read_text())
    assert records[0] == records[1]
    assert (clone / json.loads(records[0])["frame_paths"][0]).is_file()

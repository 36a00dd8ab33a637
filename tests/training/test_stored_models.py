"""Model folders that a release wrote open in every later one, and give the answers that they gave then."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import roadstate
from roadstate.artifacts.folder import save_model

STORED = Path(__file__).parent / "models-v1"


@pytest.mark.parametrize(
    "model",
    sorted(path.parent for path in STORED.glob("*/*/model.json")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_a_stored_model_answers_as_it_did(model):
    answers = roadstate.predict(model, model.parent / "new.csv", latest=True).to_pandas()
    then = pd.read_csv(model.with_suffix(".csv"), dtype={"label": str})
    guessed = answers["horizon_min"] > 0 if "horizon_min" in answers else answers["label"].notna()
    assert answers["label"][guessed].tolist() == then["label"][guessed].tolist()
    shares = [name for name in then if name.startswith("p_")]
    pd.testing.assert_frame_equal(answers[shares], then[shares], check_dtype=False, atol=1e-4)


@pytest.mark.parametrize("model", ["congestion/gradient-boosting", "surface/mmtransformer"])
def test_a_migrated_model_is_stored_again_whole(model, tmp_path):
    new = (STORED / model).parent / "new.csv"
    save_model(roadstate.load(STORED / model), tmp_path / "again")
    assert json.loads((tmp_path / "again/model.json").read_text())["version"] == 2
    assert roadstate.predict(tmp_path / "again", new).table().equals(roadstate.predict(STORED / model, new).table())


@pytest.mark.parametrize(("version", "setting", "value"), [(1, "window", 6), (2, "window", 6), (2, "soft_label", 0.3)])
def test_an_edited_manifest_is_refused(version, setting, value, tmp_path):
    folder = shutil.copytree(STORED / "congestion/mtp", tmp_path / "model")
    if version == 2:
        save_model(roadstate.load(folder), folder)
    manifest = json.loads((folder / "model.json").read_text())
    manifest["settings"][setting] = value
    (folder / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(roadstate.RoadstateError, match=r"model\.json is changed"):
        roadstate.load(folder)

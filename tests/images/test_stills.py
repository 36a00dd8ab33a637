"""The stills task as a user meets it."""

import base64

import numpy as np
import pandas as pd
import pytest

import roadstate
from roadstate.data.reading import read
from roadstate.errors import RoadstateError
from roadstate.evaluation.predictions import predict_data
from roadstate.operations.requests.base import requests_of
from roadstate.reporting.page import write_page
from tests.images import pictures
from tests.images.pictures import GREYS, save, scene

VIEWS = {"north": 1, "south": 2}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two fixed cameras on 15 days, one of whose frames is corrupt."""
    folder = tmp_path_factory.mktemp("cameras")
    rows = []
    for number in range(60):
        site, label = list(VIEWS)[number % 2], list(GREYS)[number // 4 % 3]
        rows.append((f"{site}/2026-01-{number // 4 + 1:02}_{number}.png", label, site))
        save(scene(VIEWS[site], label, seed=number, verge=number % 50), folder / rows[-1][0])
    (folder / rows[0][0]).write_bytes(b"")
    pd.DataFrame(rows, columns=["frame", "label", "site"]).to_csv(folder / "labels.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def fitted(folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("stills") / "model"
    return out, roadstate.fit(folder / "labels.csv", out)


def test_fit_scores_held_out_days_and_counts_the_corrupt_image(fitted):
    out, result = fitted
    assert (result.model.task.name, result.model.name) == ("stills", "mmtransformer")
    assert result.scores[0]["macro_f1"] == 1
    assert "1 unreadable" in (out / "report.md").read_text()


def test_inspect_counts_cameras_days_and_faults(folder):
    seen = roadstate.inspect(folder)
    assert [seen.facts[key] for key in ("Images", "Cameras", "Days")] == ["60, of which 59 can be used", "2", "15"]
    assert seen.classes == {"snowy": 20, "wet": 20, "dry": 19}


def test_evaluate_leaves_out_all_that_was_fitted_on(fitted, folder):
    out, result = fitted
    again = roadstate.evaluate(out, folder / "labels.csv")
    assert again.scores[0]["n_test"] == result.scores[0]["n_test"] == 59 - again.left_out


def test_a_frame_that_shows_no_road_gets_no_label(fitted, tmp_path):
    frames = {
        "black": pictures.black(),
        "covered": pictures.covered(),
        "placeholder": pictures.placeholder(),
        "snow": scene(VIEWS["north"], "snowy", seed=99),
        "turned": pictures.turned(),
    }
    for name, picture in frames.items():
        save(picture, tmp_path / "north" / f"{name}.png")
    (tmp_path / "north" / "zero.jpg").touch()
    table = roadstate.predict(fitted[0], tmp_path).to_pandas()
    assert table.case.tolist() == [str(path) for path in sorted((tmp_path / "north").iterdir())]
    assert table.status.tolist() == ["no_view", "no_view", "no_view", "ok", "no_view", "unreadable"]
    assert table.label.dropna().tolist() == ["snowy"]
    write_page(roadstate.predict(fitted[0], tmp_path), tmp_path / "page.html", 0.05)
    assert (tmp_path / "page.html").read_text().count("no answer (no_view)") == 4
    assert table.p_dry.notna().tolist() == (table.status == "ok").tolist()


def test_a_new_camera_and_a_single_file_are_answered(fitted, tmp_path):
    path = save(scene(7, "snowy"), tmp_path / "new.png")
    for source in tmp_path, path:
        assert roadstate.predict(fitted[0], source).to_pandas().status.tolist() == ["ok"]


def test_a_request_is_answered_as_the_file_is(fitted, tmp_path):
    model, path = fitted[1].model, save(scene(VIEWS["south"], "wet", seed=99), tmp_path / "a.png")
    request = pd.DataFrame({"frame": [base64.b64encode(path.read_bytes()).decode()]})
    served = predict_data(model, requests_of(model).read(request, tmp_path))
    np.testing.assert_allclose(served.probabilities, predict_data(model, read(path)).probabilities)


def test_what_lies_outside_a_marked_road_does_not_count_and_the_model_keeps_the_marks(folder, tmp_path):
    marks = tmp_path / "roads.csv"
    pd.DataFrame([(0.45, 0.5), (0.55, 0.5), (0.7, 0.95), (0.3, 0.95)], columns=["x", "y"]).to_csv(marks, index=False)
    roadstate.fit(folder / "labels.csv", tmp_path / "model", road_marks=marks)
    for verge in 0, 50:
        save(scene(VIEWS["north"], "wet", verge=verge), tmp_path / "new" / f"{verge}.png")
    answers = roadstate.predict(tmp_path / "model", tmp_path / "new")
    assert answers.to_pandas().label.tolist() == ["wet", "wet"]
    np.testing.assert_array_equal(*answers.probabilities)


def test_unsorted_images_cannot_be_fitted_on(folder, tmp_path):
    with pytest.raises(RoadstateError, match="folder for each class"):
        roadstate.fit(folder / "north", tmp_path / "model")

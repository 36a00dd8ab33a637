"""From a service that plays back a simulated winter to previews, by the commands that a user types."""

import html
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageColor
from typer.testing import CliRunner

import roadstate
from roadstate.cli import app
from roadstate.data.simulators import winter
from roadstate.errors import RoadstateError
from roadstate.previews import sheet as preview_sheet
from tests.data.digitraffic_service import Service

DAYS = 4
STATE_CODES = {"dry": 1, "wet": 3, "snow": 6, "compacted snow": 6, "ice": 7, "white sherbet": 9, "black sherbet": 9}
QUICK_PAINTER = {"steps": 10, "width": 4}


class Playback(Service):
    """The simulated days end now."""

    def __init__(self, folder):
        super().__init__(cameras=2)
        winter.write(folder, sites=2, days=DAYS, size=(64, 48))
        self.folder, self.rows = folder, pd.read_csv(folder / "surface.csv").ffill().to_dict("records")
        self.end = datetime.now(UTC).replace(second=0, microsecond=0)
        self.start = self.end - timedelta(days=DAYS)

    def _row(self, camera, time):
        return self.rows[2 * int(np.clip((time - self.start) // timedelta(minutes=20), 0, DAYS * 72 - 1)) + camera]

    def sensors(self, station, time):
        row = self._row(station - 1000, time)
        return {1: row["air_temp_c"], 3: row["road_temp_c"], 27: STATE_CODES[row["surface"]]}

    def picture(self, view, time):
        return (self.folder / self._row(self.cameras.index(view[:-2]), time)["frame"]).read_bytes()


def run(*arguments):
    result = CliRunner().invoke(app, [str(part) for part in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """A folder with a collected `store` and a `model` that is fitted on it."""
    folder = tmp_path_factory.mktemp("work")
    with Playback(folder / "simulated").running() as service:
        service.now = service.start
        while service.now + timedelta(hours=23) < service.end:
            service.collect(folder / "store", 23 * 60, hours=24)
        service.now = service.end
        local = ["--api-url", service.url, "--image-url", service.url, "--requests-per-minute", 1e6]
        assert "of 2 cameras" in run("collect", "digitraffic", "--out", folder / "store", *local)
    run("fit", folder / "store", "--out", folder / "model", "--set", "epochs=1", "--set", "epoch_samples=512")
    return folder


def test_collect_fit_predict_explain_preview(work):
    store, model, out = work / "store", work / "model", work / "previews"
    assert "frames" in roadstate.load(model).predictor.members()[0].modalities
    run("predict", model, store, "--latest", "--out", work / "latest.csv")
    predictions = pd.read_csv(work / "latest.csv")
    assert len(predictions) == 2 * 3

    run("explain", model, store, "--out", work / "why")
    assert len(list((work / "why").glob("rollout-*.png"))) == 2

    run("preview", model, store, "--out", out, *(f"--set={key}={value}" for key, value in QUICK_PAINTER.items()))
    page = html.unescape((out / "index.html").read_text())
    for site, rows in predictions[predictions.horizon_min > 0].groupby("site"):
        path = next(out.glob(f"*{site}.png"))
        assert path.name in page
        with Image.open(path) as sheet:
            for row in rows.itertuples():
                assert f"In {row.horizon_min} min: {row.label}, predicted" in sheet.text["Description"]
            assert ", measured" in sheet.text["Description"]
            red = (np.asarray(sheet) == ImageColor.getrgb(preview_sheet.ALERT)).all(axis=-1)
        assert [panel.sum() > 5000 for panel in np.array_split(red, 4, axis=1)] == [False, True, True, True]
    assert "in an earlier run" in run("preview", model, store, "--out", out)


def test_stale_and_frameless_sites_get_no_preview_and_ids_stay_text(work, tmp_path):
    rows = pd.concat(map(pd.read_csv, sorted((work / "store").glob("20*.csv"))))
    rows["frame"] = f"{work}/store/" + rows.frame
    first = rows[rows.site == "C0150001"]
    table = pd.concat([first.assign(site="blind", frame=None), first[:-9].assign(site='../<b>"x')])
    table.assign(surface=None).to_csv(tmp_path / "today.csv", index=False)
    arguments = work / "model", tmp_path / "today.csv", tmp_path / "out"
    with pytest.raises(RoadstateError, match="--learn-from"):
        roadstate.preview(*arguments)
    drawn = roadstate.preview(*arguments, learn_from=work / "store", settings=QUICK_PAINTER)
    assert [path.parent for path in drawn.sheets.values()] == [tmp_path / "out"]
    assert "such as blind" in drawn.notes[-1]
    page = drawn.page.read_text()
    assert "stale, so no prediction" in page
    assert "In 60 min" not in page
    assert "<b>" not in page


def test_previews_replace_nothing_but_previews(work):
    for taken in ("store", "model"):
        with pytest.raises(RoadstateError, match="left alone"):
            roadstate.preview(work / "model", work / "store", work / taken)

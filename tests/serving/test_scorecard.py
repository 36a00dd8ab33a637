"""Kept forecasts are scored when their truth arrives. The expected scores are worked out here with pandas."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import roadstate
from roadstate.serving import scorecard
from tests.serving.conftest import fit

FIRST = 8 * 288 + 84


def test_the_scores_are_those_of_the_forecasts_that_were_served(start, speeds, tmp_path):
    client = start(speeds.model)
    client.deliver(speeds.table[:FIRST])
    served = [client.forecasts()]
    for step in range(FIRST, FIRST + 8):
        client.deliver(speeds.table[step : step + 1])
        served.append(client.forecasts())
    table = speeds.table[: FIRST + 8].copy()
    table.loc[FIRST + 5, "sim-03"] = 11.0
    client.deliver(table[FIRST + 5 : FIRST + 6])

    rows = pd.concat(served).query("horizon_min == 15").dropna(subset="label")
    times = pd.to_datetime(rows["time"])

    def read(wide, minutes):
        wide = wide.set_axis(pd.to_datetime(table["time"]))
        return wide.stack().reindex(zip(times + pd.Timedelta(minutes=minutes), rows["site"], strict=True)).to_numpy()

    outlook = client.service.outlook
    classes = np.array([*outlook.past.task.classes, None])
    labels = pd.DataFrame(classes[outlook.past.task.codes(client.stored(len(table)))], columns=table.columns[1:])
    truth = read(labels, 15)
    known = pd.notna(truth)
    card = client.get("/scores").json()
    (scores, _) = card["horizons"]
    assert (scores["horizon_min"], scores["n"]) == (15, known.sum())
    assert scores["macro_f1"] == pytest.approx(f1_score(truth[known], rows["label"][known], average="macro"))
    measured = table.drop(columns="time").replace(0, np.nan)
    later = read(measured, 15)
    assert scores["mae"] == pytest.approx(np.nanmean(np.abs(rows["speed_mph"] - later)), abs=0.02)
    covered = (rows["speed_lo_mph"] <= later) & (later <= rows["speed_hi_mph"])
    assert scores["coverage"] == pytest.approx(covered[known].mean(), abs=0.06)
    against = scores["against"]
    assert against["persistence"]["mae"] == pytest.approx(
        np.nanmean(np.abs(read(measured.ffill(), 0) - later)), abs=0.01
    )
    usual = roadstate.predict(fit(table[: 8 * 288], tmp_path / "usual", "usual", everything=True), table).to_pandas()
    usual = rows[["site", "time"]].merge(
        usual.query("horizon_min == 15").astype({"site": str, "time": str}), how="left"
    )
    assert against["usual"]["mae"] == pytest.approx(np.nanmean(np.abs(usual["speed_mph"] - later)), abs=0.1)
    assert (card["days"][0]["day"], card["days"][0]["n"]) == ("2024-04-09", scores["n"])
    assert card["verdict"].startswith("Too early")
    assert client.get("/scores?from=2024-03-01&to=2024-03-31").json()["horizons"] == []
    assert client.get("/scores?from=soon").status_code == 422


def test_it_says_when_the_model_has_fallen_behind(start, speeds, fitted, monkeypatch):
    """Persistence is the model here, on a road that jams every other quarter of an hour, day after day."""
    monkeypatch.setattr(scorecard, "LEAST_S", 1800)
    table = speeds.table[:300].copy()
    table.iloc[:, 1:] = np.where(np.arange(300) // 3 % 2, 20, 66)[:, None] + np.random.default_rng(0).random((300, 6))
    table.columns = ["time", *"ABCDEF"]
    client = start(fitted, {"free_flow": "65"})
    client.deliver(table[:288])
    for step in range(288, 300):
        assert step > 292 or client.get("/health").json()["behind"] == []
        client.deliver(table[step : step + 1])
    assert [(one["horizon_min"], one["baseline"]) for one in client.get("/health").json()["behind"]] == [(15, "usual")]
    assert "fallen behind usual" in client.get("/api/state").json()["notices"][0]["text"]
    assert "roadstate_behind 1.0" in client.get("/metrics").text

import shutil

import numpy as np
import pandas as pd
import pytest

import roadstate as api
from roadstate.evaluation import predictions

KEYS = ["site", "time", "horizon_min"]


def shares(table):
    return table.filter(regex="^p_")


def test_series_keep_their_spelling_and_formulas_stay_text(series, predict):
    table = series.table()
    answers = predict(series, table.drop(columns="label"))
    assert list(answers) == ["case", "label", "p_-1", "p_<b>雪</b> $x$", "p_=SUM(A1)", "status"]
    assert (answers["label"] == table["label"].replace("=SUM(A1)", "'=SUM(A1)")).mean() > 0.9
    assert "-1" in set(answers["label"])
    np.testing.assert_allclose(shares(answers).sum(axis=1), 1, atol=1e-5)


def test_one_case_gets_the_answer_that_it_gets_among_others_under_its_own_id(series, predict):
    table = series.table().drop(columns="label")
    table.insert(0, "case", [f"day {number}" for number in range(len(table))])
    one = predict(series, table.iloc[[5]])
    assert one["case"].tolist() == ["day 5"]
    np.testing.assert_allclose(shares(one), shares(predict(series, table)).iloc[[5]], atol=1e-5)


def test_every_reading_is_answered_at_every_horizon(congestion, predict):
    table = congestion.table().head(100)
    table.iloc[50, 1] = np.nan
    answers = predict(congestion, table)
    assert list(answers) == [
        *KEYS,
        "label",
        "p_low",
        "p_moderate",
        "p_high",
        "status",
        "valid_time",
        "measured",
        "risk",
    ]
    assert len(answers) == 3 * (table.iloc[:, 1:] > 0).sum().sum()
    assert {"007", "'=1+1", "東京 | *A*"} < set(answers["site"])
    assert answers["label"].notna().all()
    own = answers.query("site == '007' and horizon_min == 15")
    assert table["time"][50] not in set(own["time"])
    assert own["status"].tolist()[:13] == ["short_history"] * 11 + ["ok"] * 2


def test_a_table_built_in_parts_is_the_same(congestion, monkeypatch):
    table = congestion.table().head(60)
    whole = api.predict(congestion.model, table).table()
    monkeypatch.setattr(predictions, "SAMPLES_AT_ONCE", 7)
    assert api.predict(congestion.model, table).table().equals(whole)


def test_latest_answers_once_a_site_and_gives_a_stale_site_no_label(congestion, predict):
    table = congestion.table().head(100).replace(0, np.nan).ffill()
    table.iloc[-4:, 1] = table.iloc[-3:, 2] = table.iloc[:-5, 3] = np.nan
    latest = predict(congestion, table, "--latest")
    assert set(latest["time"]) == {table["time"].iloc[-1]}
    assert latest["status"].tolist() == np.repeat(["stale", "ok", "short_history", "ok"], 3).tolist()
    assert latest["label"].isna().tolist() == shares(latest).isna().all(axis=1).tolist() == [True] * 3 + [False] * 9
    pd.testing.assert_frame_equal(
        latest.tail(6).reset_index(drop=True), predict(congestion, table).tail(6).reset_index(drop=True), atol=1e-5
    )


def test_a_surface_site_is_stale_after_an_hour(surface, predict):
    table = surface.table().head(3 * 50)
    left = table["time"].rank(method="dense", ascending=False)
    silent = (table["site"] == "sim-01") & (left <= 4) | (table["site"] == "sim-02") & (left <= 2)
    latest = predict(surface, table[~silent], "--latest")
    assert latest.groupby("site")["status"].first().tolist() == ["stale", "short_history", "ok"]


def test_the_order_of_sites_and_the_table_s_shape_change_nothing(congestion, predict):
    table = congestion.table().head(60)
    long = table.melt("time", var_name="site", value_name="speed_mph").sample(frac=1, random_state=0)
    wanted = predict(congestion, table).sort_values(KEYS, ignore_index=True)
    for other in (table.iloc[:, [0, 4, 2, 3, 1]], long):
        pd.testing.assert_frame_equal(
            predict(congestion, other).sort_values(KEYS, ignore_index=True), wanted, atol=1e-5
        )


def test_new_sites_are_answered_and_absent_ones_named(congestion):
    table = congestion.table().head(40).iloc[:, :3].rename(columns={"=1+1": "ramp"})
    answers = api.predict(congestion.model, table, latest=True)
    assert answers.to_pandas().dropna()["site"].tolist() == ["007"] * 3 + ["ramp"] * 3
    new, absent = answers.notes()[-2:]
    assert ("new to the model" in new, "'ramp'" in new) == (True, True)
    assert ("not in this data" in absent, "'=1+1'" in absent, "007" in absent) == (True, True, False)


@pytest.mark.parametrize("rows", [1, 2, 5])
@pytest.mark.parametrize("flags", [(), ("--latest",)])
@pytest.mark.parametrize("task", ["congestion", "surface"])
def test_a_few_rows_are_answered_with_a_short_history(request, predict, task, rows, flags, tmp_path):
    case = request.getfixturevalue(task)
    answers = predict(case, case.table().tail(rows), *flags, "--warnings", tmp_path / "w.csv")
    assert set(answers["status"]) == {"short_history"}
    assert answers["label"].notna().all()
    warnings = pd.read_csv(tmp_path / "w.csv")
    assert list(warnings.drop(columns="p_onset"))[: answers.shape[1]] == list(answers)
    assert warnings.columns.get_loc("p_onset") == warnings.columns.get_loc("status") + 1


def test_the_surface_is_answered_with_no_state_no_frames_and_a_new_site(surface, predict):
    table = surface.table().head(90).drop(columns=["surface", "frame"]).replace("sim-03", "new")
    answers = predict(surface, table, "--latest")
    assert sorted(answers["horizon_min"]) == [0] * 3 + [60] * 3 + [180] * 3
    assert answers["label"].isin(["dry_wet", "slush", "snow_ice"]).all()


def test_times_with_a_zone_keep_their_offset(congestion, predict):
    table = congestion.table().head(3)
    answers = predict(congestion, table.assign(time=table["time"] + "-03:30"), "--latest")
    assert set(answers["time"]) == {"2024-04-01 00:10:00-03:30"}


@pytest.mark.parametrize("rate", [0.02, 0.2])
def test_warnings_keep_the_false_alarm_rate_on_validation_data(congestion, predict, rate, tmp_path):
    table = congestion.table()
    predict(congestion, table, "--warnings", tmp_path / "w.csv", "--false-alarm-rate", rate)
    warnings = pd.read_csv(tmp_path / "w.csv", dtype={"site": str}).replace("'=1+1", "=1+1")
    assert warnings["p_onset"].is_monotonic_decreasing
    np.testing.assert_allclose(warnings["p_onset"], 1 - warnings["p_low"], atol=1e-5)
    speeds = table.set_index("time")
    assert (speeds.stack()[list(zip(warnings["time"], warnings["site"], strict=True))] > 60).all()
    validation = speeds.iloc[int(0.7 * len(speeds)) : int(0.8 * len(speeds))]
    warned = warnings.query("horizon_min == 30").set_index(["time", "site"]).index
    clear, later = validation > 60, validation.shift(-6)
    stays, turns = ((clear & then).stack() for then in (later > 60, (later > 0) & (later <= 60)))
    assert stays.index[stays].isin(warned).mean() == pytest.approx(rate, abs=0.005)
    assert turns.index[turns].isin(warned).mean() > 2 * rate


def test_surface_warnings_are_for_roads_that_are_clear_now(surface):
    warnings = api.predict(surface.model, surface.data).warnings(0.2).to_pandas()
    states = api.label(surface.data).to_pandas().merge(warnings[KEYS])
    assert set(warnings["horizon_min"]) == {60, 180}
    assert set(states["label"].dropna()) == {"dry_wet"}


def test_a_moved_model_gives_the_same_answers_with_an_empty_home(case, tmp_path, monkeypatch):
    wanted = api.predict(case.model, case.data, latest=True).table()
    monkeypatch.setenv("ROADSTATE_HOME", str(tmp_path / "home"))
    moved = shutil.copytree(case.model, tmp_path / "ähm ja" / "m.v2")
    assert api.predict(api.load(moved), case.data, latest=True).table().equals(wanted)

"""Each site's own level of service: its bounds, its free-flow speed, and records that are too short to tell."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import roadstate
from roadstate.data.sources import SOURCES
from roadstate.errors import Question
from roadstate.models.fitting import fit_model
from roadstate.models.registry import model_settings
from roadstate.tasks.congestion.level_of_service import level_of_service
from roadstate.tasks.congestion.task import CongestionTask
from roadstate.tasks.preparation import prepare

DAY = 288
STORED = Path(__file__).parents[1] / "training/models-v1/congestion"


def steady(steps, **mph):
    times = pd.date_range("2024-03-04", periods=steps, freq="5min")
    noise = np.random.default_rng(0).uniform(-1, 1, (steps, len(mph)))
    return pd.DataFrame(np.array(list(mph.values())) + noise, columns=list(mph)).round(1).assign(time=times)


def rushed(steps, **mph):
    """At a third of the speed from 07:00 to 09:00."""
    table = steady(steps, **mph)
    table.loc[table["time"].dt.hour.isin([7, 8]), list(mph)] /= 3
    return table


def labels(table, **options):
    rows = roadstate.label(table, **{"unit": "mph"} | options).to_pandas()
    return {site: part["label"].astype(object).fillna("").tolist() for site, part in rows.groupby("site")}


def read(table, **options):
    return roadstate.inspect(table, unit="mph", **options).data


@pytest.fixture(scope="module")
def trees():
    prepared = prepare(read(rushed(6 * DAY, freeway=66, street=35)))
    return fit_model(prepared, "gradient-boosting", model_settings("gradient-boosting", "congestion", {"rounds": 40}))


def test_a_freeways_bounds_belong_to_moderate_and_a_streets_to_the_slower_class():
    assert level_of_service(np.array([0, 39.99, 40, 60, 60.01, np.nan]), np.array(65.0)).tolist() == [2, 2, 1, 1, 0, -1]
    street = np.round(np.array([24, 24.1, 40.2, 40.3, 60]) / 1.609344, 9)
    assert level_of_service(street[:4], street[4]).tolist() == [2, 1, 1, 0]
    assert level_of_service(np.array([45.0]), np.array([49.9, 50, np.nan])).tolist() == [0, 1, -1]


def test_a_week_of_steady_flow_is_low_on_every_road_of_a_mixed_network():
    table = steady(7 * DAY, freeway=66, limited=56, street=35)
    assert {site: set(own) for site, own in labels(table).items()} == {site: {"low"} for site in table.columns[:3]}
    at_65 = {site: set(own) for site, own in labels(table, free_flow=65).items()}
    assert at_65 == {"freeway": {"low"}, "limited": {"moderate"}, "street": {"high"}}


@pytest.mark.parametrize(("night_mph", "nights", "label"), [(55, 9, "low"), (55, 2, "moderate"), (25, 9, "high")])
def test_nights_that_are_always_a_little_slow_are_free_flow_and_roadworks_are_not(night_mph, nights, label):
    table = steady(9 * DAY, road=66)
    table.loc[(table["time"].dt.hour < 5) & (table.index < nights * DAY), "road"] = night_mph
    assert labels(table)["road"][DAY + 36] == label


def test_a_short_record_gives_a_speed_and_no_class_unless_it_shows_a_freeway():
    table = steady(12, freeway=66, jammed=18, limited=56)
    assert {site: own[-1] for site, own in labels(table).items()} == {"freeway": "low", "jammed": "", "limited": ""}
    assert "'jammed', 'limited' while the record is too short" in roadstate.label(table, unit="mph").notes[-1]
    answers = roadstate.predict("pretrained", table, latest=True, unit="mph")
    jammed = answers.to_pandas().query("site == 'jammed'")
    assert jammed[["label", "p_low", "risk", "measured"]].isna().all(axis=None)
    assert jammed["speed_mph"].between(10, 30).all()
    assert "--free-flow" in answers.notes()[-1]


def test_weeks_of_rush_hours_alone_cannot_tell():
    table = rushed(20 * DAY, road=60)
    table = table[table["time"].dt.hour.isin([7, 8])]
    assert set(labels(table)["road"]) == {""}
    with pytest.raises(Question, match="--free-flow"):
        prepare(read(table))


def test_a_new_sites_jam_is_high_after_a_week_and_has_no_class_after_an_hour(trees):
    week = rushed(6 * DAY + 8 * 12, new=53)
    answers = (roadstate.predict(trees, part, latest=True, unit="mph").to_pandas() for part in (week, week.tail(12)))
    long, short = (rows.iloc[0] for rows in answers)
    assert (long["measured"], long["label"]) == ("high", "high")
    assert short[["measured", "label", "p_high"]].isna().all()


def test_a_known_site_keeps_its_speed_through_an_hour_of_jam(trees):
    now = roadstate.predict(trees, steady(12, freeway=8, street=33), latest=True, unit="mph").to_pandas()
    assert now["measured"].tolist() == ["high"] * 3 + ["low"] * 3


def test_free_flow_speeds_that_come_with_new_data_are_used(trees, tmp_path):
    (tmp_path / "sites.csv").write_text("site,free_flow_mph\nfreeway,35\n")
    table = steady(24, freeway=34, street=34)
    listed = roadstate.predict(trees, table, latest=True, unit="mph", sites=tmp_path / "sites.csv").to_pandas()
    assert set(listed["measured"]) == set(listed["label"]) == {"low"}
    flagged = roadstate.predict(trees, table, latest=True, unit="mph", free_flow=65).to_pandas()
    assert set(flagged["measured"]) == {"high"}


@pytest.fixture(scope="module")
def drifting():
    random = np.random.default_rng(0)
    table = steady(32 * DAY, fast=0, slow=0, late=0)
    table[["fast", "slow", "late"]] = random.uniform(0.3, 1, (len(table), 3)) * [75, 30, 50]
    table.loc[random.random(len(table)) < 0.5, "slow"] = np.nan
    table.loc[: 29 * DAY, "late"] = np.nan
    data = read(table)
    task = CongestionTask.for_any_road(300)
    return task, data, task.free_flow(data, np.arange(data.grid.size)).reshape(-1, 3)


@settings(max_examples=25)
@given(t=st.integers(0, 2 * DAY) | st.integers(28 * DAY, 32 * DAY - 1))
def test_a_new_sites_speed_depends_on_the_look_back_alone_and_on_nothing_after_t(drifting, t):
    task, data, whole = drifting
    seen = data.during(slice(max(t - task.own_look_back, 0), t + 1))
    np.testing.assert_array_equal(task.free_flow(seen, seen.grid.at_step(-1)), whole[t])


def test_sites_that_carry_their_speeds_class_a_single_step_alike(drifting):
    task, data, whole = drifting
    assert whole[-1] == pytest.approx(0.895 * np.array([75, 30, 50]), rel=0.2)
    np.testing.assert_array_equal(task.codes(task.with_free_flow(data).during(slice(-1, None))), task.codes(data)[-1:])


def test_a_model_of_format_1_keeps_65_mph_for_new_sites_and_a_freeways_bounds():
    task = roadstate.load(STORED / "mtp").task
    data = read(steady(3, new=35))
    assert task.bounds(data, np.array([0])).tolist() == [[40, 60]]
    slow = replace(data, sites=(replace(data.sites[0], free_flow_mph=32.5),))
    assert task.bounds(slow, np.array([0])).tolist() == [[20, 30]]


def test_the_papers_sets_keep_its_65_mph():
    kept = {name for name, source in SOURCES.items() if source.options.get("free_flow") == "65"}
    assert kept == {"metr-la", "pems-bay", "pems-bay-16"}

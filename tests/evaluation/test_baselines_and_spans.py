"""`usual`, the errors of speeds, and the span that `evaluate` scores."""

from dataclasses import replace

import numpy as np
import pytest

import roadstate
from roadstate.data.types import About, Site, TimeTable
from roadstate.features.usual_week import UsualWeek
from roadstate.models.fitting import fit_model
from roadstate.models.registry import model_settings
from roadstate.tasks.preparation import prepare

DAY = 96
MONDAY = np.datetime64("2024-01-01", "s")


def table(speeds, start=MONDAY, names="ab", **fields):
    sites = tuple(Site(id=name, free_flow_mph=65) for name in names)
    times = start + 900 * np.arange(len(speeds))
    return TimeTable.of_speeds(speeds, about=About(name="road"), times=times, step_s=900, sites=sites, **fields)


def weekly(weeks):
    """Site a jams from 07:00 to 09:00 on working days, and site b slows on Friday evenings only."""
    speeds = np.full((7, DAY, 2), 64.0)
    speeds[:5, 28:36, 0] = 20
    speeds[4, 64:76, 1] = 50
    return np.tile(speeds.reshape(-1, 2), (weeks, 1))


def noisy(weeks):
    random = np.random.default_rng(0)
    speeds = weekly(weeks) + random.normal(0, 2, (weeks * 7 * DAY, 2))
    return np.where(random.random(speeds.shape) < 0.2, np.nan, speeds)


def fitted(data, name="usual"):
    return fit_model(prepare(data), name, model_settings(name, "congestion"))


def with_no_past(model):
    """As a model that kept no usual week."""
    return replace(model, training=replace(model.training, seen=replace(model.training.seen, usual=None)))


@pytest.fixture(scope="module")
def model():
    return fitted(table(weekly(5)))


def test_usual_knows_each_weekday(model):
    for row in roadstate.evaluate(model, table(weekly(2), MONDAY + 70 * 86_400)).scores:
        assert (row["mae"], row["macro_f1"], row["coverage"]) == (0, 1, 1)
        assert row["against"]["usual"]["mae"] == 0
        assert row["against"]["persistence"]["mae"] > 0.2


def test_a_time_of_day_that_was_never_read_takes_the_nearest_and_a_new_site_the_others_mean():
    speeds = weekly(1)
    speeds[np.arange(len(speeds)) % DAY >= 36] = np.nan
    data = table(speeds)
    week = UsualWeek.fit(data, np.where(np.isnan(speeds), -1, 0), speeds, 3)
    columns = week.columns([Site(id="a"), Site(id="new")])
    ten = np.array([MONDAY + 10 * 3600])
    assert week.at(ten, np.zeros(2, int), columns)[1][:, 1].tolist() == [20, 42]


def test_speeds_are_scored_wherever_the_later_reading_exists(model):
    speeds = noisy(2)
    speeds[0] = 64
    last = speeds.copy()
    for step in range(1, len(last)):
        last[step] = np.where(np.isnan(last[step]), last[step - 1], last[step])
    for row, ahead in zip(
        roadstate.evaluate(model, table(speeds, MONDAY + 70 * 86_400)).scores, (1, 2, 4), strict=True
    ):
        errors = speeds[ahead:] - last[:-ahead]
        assert row["against"]["persistence"]["mae"] == pytest.approx(np.nanmean(np.abs(errors)), rel=1e-5)
        assert row["against"]["persistence"]["rmse"] == pytest.approx(np.nanmean(errors**2) ** 0.5, rel=1e-5)
        assert row["mae"] == pytest.approx(np.nanmean(np.abs(speeds - weekly(2))[ahead:]), rel=1e-5)
        assert row["n_test"] == np.isfinite(speeds[ahead:] + speeds[:-ahead]).sum()


def test_the_interval_of_usual_covers_about_four_in_five():
    data = table(noisy(20))
    assert all(0.74 < row["coverage"] < 0.84 for row in roadstate.evaluate(fitted(data), data).scores)


def test_the_span_is_applied_and_usual_never_sees_it(model):
    speeds = weekly(3)
    speeds[14 * DAY :] -= 5
    data = table(speeds, MONDAY + 70 * 86_400)
    evaluation = roadstate.evaluate(with_no_past(model), data, test_from="2024-03-25", until="2024-03-30")
    assert [row["n_test"] for row in evaluation.scores] == [2 * (5 * DAY - ahead) for ahead in (1, 2, 4)]
    assert [row["against"]["usual"]["mae"] for row in evaluation.scores] == [5, 5, 5]
    assert evaluation.notes == ("Scored from 2024-03-25 00:00 to 2024-03-29 23:45.",)


def test_with_no_history_usual_learns_from_earlier_days_only_and_says_so(model):
    speeds = np.repeat(np.arange(60.0, 40, -5), DAY)[:, None].repeat(2, axis=1)
    evaluation = roadstate.evaluate(model, table(speeds, names="xy"))
    assert "from earlier days only" in evaluation.notes[-1]
    # Each day is 5 mph slower than any before it, and the first is answered by persistence.
    assert evaluation.scores[0]["against"]["usual"]["mae"] > 5 * 3 / 4


def test_a_time_with_a_zone_is_converted(model):
    data = table(weekly(1), MONDAY + 70 * 86_400, utc_offsets_s=np.full(7 * DAY, 7200, np.int32))
    assert "from 2024-03-12 02:00+02:00" in roadstate.evaluate(model, data, test_from="2024-03-12T00:00Z").notes[0]


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        ({"test_from": "soon"}, "is no time"),
        ({"test_from": "2025-01-01"}, "runs from 2024-01-01 00:00 to"),
        ({"test_from": "2024-02-03", "until": "2024-02-01"}, "has no reading from"),
        ({"until": "2024-01-10"}, "was fitted on all"),
        ({"until": "2024-02-03T00:00Z"}, "has a zone"),
    ],
)
def test_a_span_that_cannot_be_scored_is_refused(model, span, cause):
    with pytest.raises(roadstate.RoadstateError, match=cause):
        roadstate.evaluate(model, table(weekly(5)), **span)

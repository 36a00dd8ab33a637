from dataclasses import replace

import numpy as np

import roadstate
from roadstate.data.types import Category
from roadstate.evaluation.spells import SpellScores, score_spells


def test_a_reason_names_what_stands_out_at_t(model, prepared):
    data = prepared.data.during(slice(30))
    road = np.full(data.grid.shape, 1.0, "f4")
    road[20:, 0] = -0.4
    road[:, 1] = np.nan
    snow = np.zeros(data.grid.shape, np.int16)
    snow[20, 2:4] = 1
    snow[21:] = 1
    state = np.zeros(data.grid.shape, np.int8)
    state[18, 1] = 2
    numbers = {"road_temp_c": road, "air_temp_c": np.full_like(road, -3)}
    data = replace(
        data, state=state, numbers=numbers, categories={"sky": Category(names=("no snow", "snow"), codes=snow)}
    )
    neighbours = np.array([[1, 2, 3], [-1, -1, -1], [-1, -1, -1], [-1, -1, -1], [-1, -1, -1]])
    task = replace(model.task, roles=model.task.roles | {"kind": "sky"}, neighbours=neighbours, rings={})
    assert task.reasons(data, data.grid.at_step(20)[:3]) == [
        "road at −0.4 °C and falling, snow at 2 of 3 neighbours",
        "air at −3.0 °C, slippery 40 min ago",
        "road at 1.0 °C, snowing",
    ]
    assert task.reasons(data, np.zeros(0, int)) == []


def spells(*sites):
    """In the road, x is slippery and ? unknown. In the warnings, ! is one. A step is 20 min, and the reach 3 steps."""
    codes = np.array([[{".": 0, "x": 2, "?": -1}[mark] for mark in road] for road, _ in sites]).T
    warned = np.array([[mark == "!" for mark in warnings] for _, warnings in sites]).T
    return score_spells(codes, warned, codes >= 0, step_s=1200, reach=3)


def test_spells_are_counted_once_with_the_lead_of_their_first_warning():
    scores = spells(
        ("....xx.x.....x......", ".!!!........!......."),
        (".........xxx........", "!.!..........!!....!"),
    )
    false_alarms = 2 / (40 * 1200 / 604_800)
    assert scores == SpellScores(
        spells=3, warned_share=2 / 3, median_lead_min=40, false_alarms_per_site_week=false_alarms
    )


def test_a_spell_or_an_alarm_that_nobody_could_see_is_not_counted():
    scores = spells(("xx...????x..", "............"), ("....????....", "...!........"))
    assert scores == SpellScores(spells=0, warned_share=None, median_lead_min=None, false_alarms_per_site_week=0)


def test_evaluate_reports_warnings_by_event(model, readings):
    found = roadstate.evaluate(model, readings).spells
    assert found.spells > 0
    assert 20 <= found.median_lead_min <= 180
    assert f"Of {found.spells} slippery spells" in found.sentence("slippery")

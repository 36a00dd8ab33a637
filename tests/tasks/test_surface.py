from dataclasses import replace

import numpy as np
import pytest

from roadstate.data.types import About, Category, Site, TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.blocks import InputSettings, feature_names, side_by_side
from roadstate.features.weather import build_up
from roadstate.features.weather.fading import Fading
from roadstate.features.weather.physics import find_roles
from roadstate.tasks.preparation import prepare
from roadstate.tasks.surface.features import SurfaceFeatures
from roadstate.tasks.surface.task import SurfaceTask

STEPS, SITES = 200, 4
PLAIN, RICH = InputSettings(window=3, context=False), InputSettings(window=3)


def table(**changes):
    """Sites 0 and 1 share their weather, and so do 2 and 3."""
    random, shape = np.random.default_rng(0), (STEPS, SITES)
    air = random.normal(size=(STEPS, 2)).repeat(2, axis=1) + random.normal(0, 0.1, shape)
    data = TimeTable(
        task="surface",
        about=About(name="made"),
        times=np.datetime64("2024-01-01", "s") + 1200 * np.arange(STEPS),
        step_s=1200,
        sites=tuple(Site(id=str(number)) for number in range(SITES)),
        present=np.ones(shape, bool),
        state=random.integers(3, size=shape).astype(np.int8),
        numbers={"air_temp_c": air.astype("f4"), "grip": random.random(shape, "f4")},
        categories={"sky": Category(names=("1", "2"), codes=(random.random(shape) < 0.3).astype(np.int16))},
        sensor_fields=("grip",),
    )
    return replace(data, **changes)


def batch(task, data, step, settings=RICH):
    return task.inputs(data, settings)(step * len(data.sites) + np.arange(len(data.sites)))


def test_the_cuts_follow_the_slippery_readings_and_the_test_starts_at_its_fifth_step():
    state = np.zeros((STEPS, SITES), np.int8)
    state[:100, 0] = 2
    split = prepare(table(state=state)).split
    spans = [(part.index.min() // SITES, part.index.max() // SITES) for part in (split.train, split.validation)]
    assert spans == [(0, 69), (70, 79)]
    assert split.test.index.min() // SITES == 84
    assert (split.test.labels >= 0).sum(axis=0).tolist() == [SITES * (116 - ahead) for ahead in (0, 3, 9)]
    assert (split.train.labels[split.train.index // SITES > 60, 2] == -1).all()


def test_dates_take_the_place_of_that_rule():
    split = prepare(table(cuts=("2024-01-02", "2024-01-03"))).split
    assert (split.validation.index.min() // SITES, split.test.index.min() // SITES) == (72, 148)


def test_two_classes_and_a_third_that_comes_later():
    data = table()
    task = prepare(replace(data, state=np.where(data.state == 1, 0, data.state))).task
    assert task.classes == ("dry_wet", "snow_ice")
    np.testing.assert_array_equal(task.codes(data), data.state > 0)


@pytest.mark.parametrize("code", [-1, 0, 2])
def test_one_class_is_refused(code):
    with pytest.raises(RoadstateError, match="both clear and slippery"):
        SurfaceTask.label(table(state=np.full((STEPS, SITES), code, np.int8)))


def test_a_missing_step_takes_the_mean_of_the_others():
    data = table()
    task = prepare(data).task
    data.numbers["air_temp_c"][189, 0] = np.nan
    data.categories["sky"].codes[188:191, 0] = 0, -1, 1
    window = batch(task, data, 190, PLAIN)["fields"][0]
    np.testing.assert_allclose(window[1], window[[0, 2]].mean(axis=0), rtol=1e-6)
    np.testing.assert_allclose(window[:, 1:], [[1, 0.1], [0.55, 0.55], [0.1, 1]], atol=1e-3)
    first = batch(task, data, 0, PLAIN)
    np.testing.assert_array_equal(first["fields"], first["fields"][:, -1:].repeat(3, axis=1))
    assert first["context"].shape == first["detection_context"].shape == (SITES, 0)


def test_the_order_of_sites_fields_and_categories_and_new_fields_change_nothing():
    data, order = table(), [2, 0, 3, 1]
    task = prepare(data).task
    numbers = {"new": data.numbers["grip"] + 1} | dict(reversed(data.numbers.items()))
    other = replace(
        data,
        sites=tuple(data.sites[place] for place in order),
        state=data.state[:, order],
        numbers={name: values[:, order] for name, values in numbers.items()},
        categories={"sky": Category(names=("2", "1"), codes=1 - data.categories["sky"].codes[:, order])},
    )
    for name, array in batch(task, other, 190).items():
        np.testing.assert_allclose(array, batch(task, data, 190)[name][order], atol=2e-3, err_msg=name)


def test_unseen_sites_and_categories_and_absent_fields_get_neutral_inputs():
    data = table()
    task = prepare(data).task
    other = replace(
        data.without("air_temp_c"),
        sites=(Site(id="new"), *data.sites[1:]),
        categories={"sky": replace(data.categories["sky"], names=("hail", "fog"))},
    )
    assert all(np.isfinite(array).all() for array in batch(task, other, 190).values())
    plain = batch(task, other, 190, PLAIN)
    assert plain["site"].tolist() == [0, 2, 3, 4]
    np.testing.assert_allclose(plain["fields"], np.broadcast_to([0, 0.1, 0.1], (SITES, 3, 3)), atol=1e-3)


def test_a_category_may_come_as_numbers_but_a_number_not_as_text():
    data = table()
    task, sky = prepare(data).task, data.categories["sky"]
    numeric = replace(data, categories={}, numbers=data.numbers | {"sky": (sky.codes + 1).astype("f4")})
    np.testing.assert_array_equal(batch(task, numeric, 190)["fields"], batch(task, data, 190)["fields"])
    with pytest.raises(RoadstateError, match="'air_temp_c' holds text"):
        batch(task, replace(data, numbers={}, categories={"air_temp_c": sky}), 190)


def test_a_table_without_fields_has_inputs():
    data = table(numbers={}, categories={}, sensor_fields=())
    arrays = batch(prepare(data).task, data, 190)
    assert arrays["fields"].shape == (SITES, 3, 0)
    np.testing.assert_array_equal(arrays["sensor"][:, -1, :3].argmax(axis=1), data.state[190])


def test_neighbours_are_found_from_the_weather():
    assert prepare(table()).task.neighbours[:, 0].tolist() == [1, 0, 3, 2]


def test_the_context_remembers_what_the_window_has_forgotten():
    data = table()
    task = prepare(data).task
    before = batch(task, data, 190)
    data.numbers["air_temp_c"][170:185, 0] = -9
    after = batch(task, data, 190)
    np.testing.assert_array_equal(after["fields"], before["fields"])
    assert np.abs(after["detection_context"] - before["detection_context"]).max() > 0.5


def test_roles_are_measurements_at_the_road():
    names = ["subsurface_temp_c", "forecast_6h_snowfall", "road_temp_c", "Temperature", "dew_pnt_c"]
    assert find_roles(names) == {"road": "road_temp_c", "air": "Temperature", "dew": "dew_pnt_c"}


def test_a_sum_and_a_level_fade_and_end_at_their_reach():
    halving = Fading(step_h=np.log(2), reach=3)
    inflow = np.array([[4.0], [0], [1], [0], [0], [0]])
    expected = [4, 2, 2, 0.5, 0.25, 0]
    np.testing.assert_allclose(halving.sum(inflow, hours=1).ravel(), expected, atol=1e-9)
    np.testing.assert_allclose(halving.level(inflow, np.ones_like(inflow)).ravel(), expected, atol=1e-6)


def levels(data, block):
    """By name, [T, S]. Site 1 is the only neighbour of site 0."""
    task = replace(prepare(data).task, neighbours=np.array([[1], [-1], [-1], [-1]]))
    blocks = [block(task.schema)]
    values = side_by_side(blocks, task.record(data), np.arange(data.grid.size))
    return dict(zip(feature_names(blocks), values.T.reshape(-1, *data.grid.shape), strict=True))


def test_snow_lies_in_the_cold_melts_in_the_warmth_and_is_guessed_from_next_door():
    air, fall = np.full((STEPS, SITES), -5, "f4"), np.zeros((STEPS, SITES), "f4")
    fall[10:13], fall[:, 0], air[13:, 2], air[:, 3] = 1, np.nan, 4, 6
    data = table(numbers={"air_temp_c": air, "precipitation_mm": fall})
    level = levels(data, build_up.lying_snow)["lying snow by precipitation, over 8 h, here"]
    fallen = np.log(6) / 3 * np.exp(-np.arange(10, 13) / 3 / 8).sum()
    np.testing.assert_allclose(level[22], np.log1p(np.array([1 / 1.1, 1, 0, 0]) * fallen / 0.05) / 2, atol=0.005)
    assert not level[:10].any()


@pytest.mark.parametrize(
    "other", ["rain", "no snow", "No_Snow", "not snowing", "no rain or snow", "snow-free", "without snow", "nosnow"]
)
def test_snow_is_known_by_the_name_of_its_kind_unless_that_denies_it(other):
    codes = np.zeros((STEPS, SITES), np.int16)
    codes[10, 1], codes[10, 2], codes[10, 3] = 3, 1, 2
    kinds = Category(names=("none", "Light Snow", other, "northerly snow showers"), codes=codes)
    data = table(numbers={}, categories={"forecast_weather": kinds, "weather": kinds})
    assert prepare(data).task.roles == {"kind": "weather"}
    level = levels(data, build_up.lying_snow)["lying snow by kind, over 2 h, here"]
    assert (level[11] > 0).tolist() == [False, True, True, False]


def test_lost_grip_is_the_same_in_any_unit():
    data = table()
    percent = replace(data, numbers=data.numbers | {"grip": 100 * data.numbers["grip"]})
    ours, theirs = (levels(one, build_up.lost_grip) for one in (data, percent))
    assert ours["lost grip"].max() > 2
    np.testing.assert_allclose(list(ours.values()), list(theirs.values()), atol=0.01)


@pytest.mark.parametrize("settings", [PLAIN, RICH])
def test_the_declared_look_back_gives_the_inputs_of_the_whole_record(settings):
    data = table()
    data.numbers["precipitation_mm"] = np.random.default_rng(1).random((STEPS, SITES), "f4")
    task = replace(prepare(data).task, memory_days=2)
    look_back = task.look_back(settings)
    assert look_back == (144 if settings.context else 2)
    whole = batch(task, data, 190, settings)
    np.testing.assert_equal(batch(task, data.during(slice(190 - look_back, 191)), look_back, settings), whole)
    shorter = batch(task, data.during(slice(192 - look_back, 191)), look_back - 2, settings)
    assert any((shorter[name] != whole[name]).any() for name in whole)


def test_every_feature_has_a_name_of_its_own():
    data = table()
    task = prepare(data).task
    features = SurfaceFeatures(task, RICH)
    for key, blocks in (("detection_context", features.weather_blocks()), ("context", features.sensor_blocks())):
        assert len(set(feature_names(blocks))) == batch(task, data, 190)[key].shape[1]


def test_the_site_that_has_the_weather_first_is_upwind():
    air = np.random.default_rng(0).normal(size=(STEPS + 4, SITES)).astype("f4")
    air[4:, 0] = air[:-4, 3]
    assert prepare(table(numbers={"air_temp_c": air[4:]})).task.rings["upwind"][0, 0] == 3


def test_a_field_that_repeats_the_label_is_hidden_at_horizon_0():
    data = table()
    random = np.random.default_rng(2)
    icy = data.state == 2
    numbers = {
        "ice_layer_mm": np.where(icy, random.uniform(0.1, 2, icy.shape), 0).astype("f4"),
        "filled_when_icy": np.where(icy, random.random(icy.shape), np.nan).astype("f4"),
        "road_temp_c": np.where(data.state > 0, -3, 3).astype("f4"),
        "humidity": (icy + random.normal(size=icy.shape)).astype("f4"),
    }
    status = Category(names=("wet", "slushy", "snowy"), codes=data.state.astype(np.int16))
    data = replace(data, numbers=data.numbers | numbers, categories={"dsc_road_status_text": status})
    task = prepare(data).task
    assert task.echoes == ("dsc_road_status_text", "filled_when_icy", "ice_layer_mm")
    assert "ice_layer_mm" in task.notes()[0]
    with_them, without = (batch(task, one, 190) for one in (data, data.without(*task.echoes)))
    assert [name for name in without if (without[name] != with_them[name]).any()] == ["sensor", "context"]


def test_the_earlier_steps_alone_give_the_same_inputs():
    data = table()
    data.numbers["precipitation_mm"] = np.random.default_rng(1).random((STEPS, SITES), "f4")
    task = prepare(data).task
    np.testing.assert_equal(batch(task, data.during(slice(121)), 120), batch(task, data, 120))

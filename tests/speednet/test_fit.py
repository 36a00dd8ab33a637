"""What a fit adds to the pretrained model, and that it does no harm."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import roadstate
from roadstate.data.types import Category
from roadstate.errors import RoadstateError
from roadstate.features.speednet import groups
from roadstate.features.speednet.record import Record
from roadstate.features.speednet.stretch import Stretch
from roadstate.models.networks.speednet.batches import Episode, examples
from roadstate.models.networks.speednet.forecasting import known_pieces
from roadstate.models.networks.speednet.module import SpeedModule
from roadstate.models.networks.speednet.network import MEDIAN


def medians(model, table, cells):
    return model.for_data(table).forecast(table, cells).quantiles[..., 1]


def test_learns_what_a_covariate_foretells(fitted, pretrained, with_warning):
    cells = np.flatnonzero(with_warning.numbers["sign"])[-60:-10]
    truth = fitted.task.target_values(with_warning, cells)[:, 1]
    tuned, plain = (np.abs(medians(one, with_warning, cells)[:, 1] - truth).mean() for one in (fitted, pretrained))
    assert tuned < plain / 3


def test_an_absent_covariate_is_named(fitted, with_warning):
    with pytest.raises(RoadstateError, match="fitted with sign, which road lacks"):
        roadstate.predict(fitted, with_warning.without("sign"), latest=True)


def test_a_feed_of_speeds_alone_is_answered_where_only_the_flow_is_lacking(fitted, pretrained, with_warning):
    tuned = fitted.predictor.tuned
    roads = replace(tuned.roads, covariates=tuple(replace(one, channel="flow") for one in tuned.roads.covariates))
    model = replace(fitted, predictor=replace(fitted.predictor, tuned=replace(tuned, roads=roads)))
    answers, plain = (roadstate.predict(one, with_warning.without("sign"), latest=True) for one in (model, pretrained))
    np.testing.assert_allclose(answers.quantiles[:, :3], plain.quantiles, atol=1e-3)
    assert any("fitted with flow" in note for note in answers.notes())


def test_keeps_its_usual_day_and_updates_it_from_the_file(fitted, road):
    def tomorrow_at_eight(table):
        table = replace(table, numbers=table.numbers | {"sign": np.zeros(table.grid.shape, np.float32)})
        return medians(fitted, table, table.grid.at_step(-1))[0, -1]

    sunday_morning = 55 + 8.25 / 24
    assert tomorrow_at_eight(road(sunday_morning).during(slice(-4, None))) < 45
    assert tomorrow_at_eight(road(sunday_morning, jams=False)) > 58


def test_a_new_site_gets_the_pretrained_forecast(fitted, pretrained, with_warning):
    renamed = replace(with_warning, sites=tuple(replace(site, id=f"new {site.id}") for site in with_warning.sites))
    cells = renamed.grid.at_step(-1)
    np.testing.assert_allclose(medians(fitted, renamed, cells)[:, :3], medians(pretrained, renamed, cells), atol=1e-3)


def test_validation_undoes_a_fit_that_does_harm(fit, with_warning):
    model = fit(with_warning.during(slice(1400)), lr=1.0, epochs=1)
    assert model.predictor.tuned.share == 0
    assert not model.predictor.tuned.roads.covariates


def test_fits_many_groups_and_a_category(fit, road, monkeypatch):
    monkeypatch.setattr(groups, "GROUP", 3)
    table = road(4, sites=7)
    weather = Category(names=("dry", "rain"), codes=(table.speed_mph < 50).astype(np.int16))
    model = fit(replace(table, categories={"weather": weather}), epochs=1)
    assert sorted(len(group.sites) for group in model.predictor.tuned.roads.groups) == [2, 2, 3]
    only_dry = Category(names=("dry",), codes=np.zeros(table.grid.shape, np.int16))
    some = replace(table, categories={"weather": only_dry}).at_sites([6, 1])
    assert np.isfinite(medians(model, some, some.grid.at_step(-1))).all()


def test_a_road_that_never_jammed_can_be_fitted_and_still_knows_a_crawl(road, tmp_path):
    table = road(5, sites=1, step_s=300, jams=False)
    fitted = roadstate.fit(table, tmp_path / "model", settings={"epochs": 2}, refit=True)
    assert fitted.model.name == "speednet"
    table.speed_mph[-12:] = 8
    assert roadstate.predict(tmp_path / "model", table, latest=True).table()["label"].to_list() == ["high"] * 3


def test_too_short_a_record_points_to_pretrained(fit, road):
    for hours in (1, 14):
        with pytest.raises(RoadstateError, match="pretrained"):
            fit(road(hours / 24, step_s=300))


def test_training_and_forecasting_run_the_same_network(fitted, with_warning):
    tuned = fitted.predictor.tuned
    record = Record.from_table(with_warning)
    ahead = np.array([1, 4])
    piece = next(known_pieces(tuned.roads, with_warning, record, np.arange(1950, 1960), ahead))
    local = {name: getattr(piece.local, name) for name in ("slots", "weekdays", "covariates")}
    drawn = examples(Stretch(record, piece.now, ahead[:, None], tuned.roads.groups[0].usual), piece.survey) | local
    batch = Episode.of(iter([drawn]), piece.survey, sites=piece.local.sites).batch(np.arange(10))
    batch |= {name: torch.from_numpy(drawn[name]) for name in ("cells", "targets", "covariates")}
    module = SpeedModule(tuned.weights)
    change = module(batch)[MEDIAN].detach().numpy().reshape(2, 10, 4)
    expected = piece.quantiles(tuned.weights)[MEDIAN]
    np.testing.assert_allclose(piece.window.last + change * piece.window.scale, expected, atol=1e-3)
    module.loss(batch).backward()
    assert all(weight.grad.any() for weight in module.parameters())

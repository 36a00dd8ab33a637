"""The verdict, for answers whose worth is known."""

from dataclasses import replace

import numpy as np
import pytest

import roadstate as api
from roadstate.evaluation.baselines import baselines
from roadstate.evaluation.scoring import score, unseen_samples
from roadstate.reporting.verdict import judge


def held_out(case):
    model = api.load(case.model)
    data = api.predict(model, case.data, latest=True).data
    return score(model, data, unseen_samples(model, data)[0])


def verdict(scored, predicted=None, **changes):
    changed = replace(scored, predicted=scored.predicted if predicted is None else predicted, **changes)
    return judge(changed, scored.samples.counts(3))


@pytest.fixture(scope="module")
def speeds(congestion):
    """With classes alone."""
    return replace(held_out(congestion), values=None)


@pytest.fixture(scope="module")
def silent(speeds):
    """The model warns of nothing."""
    return replace(speeds, probabilities=np.zeros_like(speeds.probabilities))


@pytest.mark.parametrize("name", ["persistence", "usual"])
def test_each_baseline_is_the_model_of_its_name(speeds, congestion, tmp_path, name):
    scores = api.fit(congestion.data, tmp_path / "m", model=name, free_flow=65).scores
    theirs = [one.theirs for one in verdict(speeds).comparisons if one.baseline_name == name and one.measure != "MAE"]
    assert theirs == [row["macro_f1"] for row in scores]
    assert [row["mae"] for row in scores] == [row["against"][name]["mae"] for row in scores] or name == "persistence"


def test_it_names_the_horizons_at_which_the_model_is_ahead(silent):
    right = silent.samples.labels.clip(0)
    assert verdict(silent, right).headline == "Worth using."
    mixed = verdict(silent, np.column_stack([(right[:, 0] + 1) % 3, silent.current, right[:, 2]]))
    assert mixed.headline == "Worth using at 60 min only."
    assert "worse than persistence at 15 min" in mixed.reason
    assert "within chance of persistence at 30 min" in mixed.reason
    assert verdict(silent, (right + 1) % 3).headline == "Not worth using."


def test_a_gain_from_one_morning_alone_is_no_proof(silent):
    times = silent.data.times[silent.samples.index // 4]
    morning = times.astype("datetime64[6h]") == np.datetime64("2024-04-11T06", "6h")
    lucky = verdict(silent, np.where(morning[:, None], silent.samples.labels.clip(0), silent.current[:, None]))
    assert all(one.gain > 0 for one in lucky.comparisons if one.baseline_name == "persistence")
    assert lucky.headline == "Not shown to be worth using."


def test_a_large_loss_that_is_not_proven_is_not_called_level(silent):
    morning = silent.data.times[silent.samples.index // 4].astype("datetime64[6h]") == np.datetime64(
        "2024-04-11T06", "6h"
    )
    unlucky = verdict(silent, np.where(morning, (silent.current + 1) % 3, silent.current)[:, None].repeat(3, axis=1))
    assert unlucky.comparisons[0].interval[1] >= 0
    assert "may be far worse than persistence at 15" in unlucky.reason
    assert "within chance of persistence at 15" not in unlucky.reason


def test_a_model_that_only_matches_usual_is_not_called_worth_using(silent):
    usual = baselines(silent).scored["usual"]
    assert not verdict(silent, usual.predicted).headline.startswith("Worth using")


def test_good_speeds_count_where_the_labels_gain_nothing(silent, congestion):
    values = held_out(congestion).values
    exact = replace(values, quantiles=values.targets[..., None].repeat(3, axis=-1))
    judged = verdict(silent, silent.current[:, None].repeat(3, axis=1), values=exact)
    assert judged.headline == "Worth using for its speeds only."
    assert "In its speeds it beats persistence at 15, 30 and 60 min (MAE 0.00 against" in judged.reason


def test_good_warnings_count_where_the_labels_gain_nothing(speeds):
    assert verdict(speeds, speeds.current[:, None].repeat(3, axis=1)).headline == "Worth using for its warnings only."


def test_a_coin_is_not_worth_using_on_series(series):
    scored = held_out(series)
    assert verdict(scored).headline == "Worth using."
    coins = np.random.default_rng(0).integers(3, size=(40, *scored.predicted.shape))
    assert sum(verdict(scored, coin).headline == "Worth using." for coin in coins) <= 4


@pytest.mark.parametrize("rows", [slice(4), [0] * 30], ids=["four cases", "one class"])
def test_too_little_test_data_gives_no_verdict(series, rows):
    scored = held_out(series)
    few = verdict(scored, scored.samples.labels[rows], samples=scored.samples[rows])
    assert few.headline == "Not shown to be worth using."
    assert "too few" in few.reason

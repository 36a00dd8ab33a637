"""Intervals, tests and findings, on runs whose answers are written by hand."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.calibration import calibration_curve

from roadstate.evaluation.reliability import calibration_error, reliability
from roadstate.evaluation.statistics import Ranking, estimate_mean, estimate_measures, rank_models
from roadstate.evaluation.summary import HorizonSummary, Summary
from roadstate.study import published
from roadstate.study.attribution import attribution
from roadstate.study.findings import HELD, NOT_HELD, NOT_TESTABLE, PARTLY_HELD, findings
from roadstate.study.results import Group, Results
from roadstate.tasks.scores import confusion, measures

N = 400
LABELS = np.arange(N) % 2
SETTINGS = {"visual": True, "lr": 1e-4, "width": 128, "fusion": "own", "context": True}


def part(wrong, blocks=None):
    """A run that gets the cases `wrong` wrong."""
    predicted = LABELS.copy()
    predicted[wrong] ^= 1
    counts = confusion(LABELS, predicted, 2)
    cells = np.column_stack([np.arange(N) if blocks is None else blocks, LABELS * 2 + predicted, np.ones(N, int)])
    row = {name: float(value) for name, value in measures(counts).items()}
    return HorizonSummary(minutes=None, row=row, confusion=counts, blocks=cells, reliability=np.zeros((10, 3)))


def run(errors, model="mtp-paper", dataset="chinatown", **changes):
    variant = ",".join(f"{key}={value}" for key, value in changes.items())
    horizons = (part(slice(errors)),)
    return Summary(
        dataset=dataset, model=model, variant=variant, seed=0, horizons=horizons, settings=SETTINGS | changes
    )


def outcome(claim, *runs):
    (found,) = [finding for finding in findings(Results(runs)) if claim in finding.claim]
    return found.outcome


def accuracy(*parts):
    return estimate_measures(parts)["accuracy"]


def test_an_interval_by_case_is_the_binomial_one():
    exact = stats.binomtest(320, N).proportion_ci()
    assert accuracy(part(slice(80))).interval == pytest.approx((exact.low, exact.high), abs=0.008)


def test_errors_that_fall_on_the_same_days_widen_the_interval():
    by_case, by_day = (np.ptp(accuracy(part(slice(80), blocks)).interval) for blocks in (None, np.arange(N) // 40))
    assert by_day > 4 * by_case


def test_seeds_that_disagree_widen_the_interval():
    agree, disagree = accuracy(part(slice(80)), part(slice(80))), accuracy(part(slice(20)), part(slice(140)))
    assert agree.mean == pytest.approx(disagree.mean)
    assert (agree.spread, disagree.spread) == (0, pytest.approx(np.std([0.95, 0.65], ddof=1)))
    assert np.ptp(disagree.interval) > 3 * np.ptp(agree.interval)


def test_pairing_finds_a_difference_that_the_two_intervals_hide():
    better, worse = accuracy(part(slice(80))), accuracy(part(slice(90)))
    assert better.interval[0] < worse.interval[1]
    assert ((better - worse).verdict, (worse - better).verdict) == ("ahead", "behind")
    assert (better - worse).p_value < 0.01
    assert (better - accuracy(part(slice(200, 290)))).verdict == "tie"


def test_a_model_ties_with_itself_and_one_day_decides_nothing():
    same = accuracy(part(slice(80))) - accuracy(part(slice(80)))
    one_day = accuracy(part(slice(0), np.zeros(N, int))) - accuracy(part(slice(200), np.zeros(N, int)))
    assert [(one.verdict, one.p_value) for one in (same, one_day)] == [("tie", 1.0)] * 2


def test_the_interval_of_a_mean_is_the_normal_one():
    values = np.random.default_rng(0).normal(1, 2, N)
    expected = stats.norm.interval(0.95, values.mean(), stats.sem(values))
    assert estimate_mean(values, np.arange(N)).interval == pytest.approx(expected, abs=0.03)


def test_the_critical_difference_is_demsars():
    """Demšar 2006, section 3.2.2: four classifiers on 14 data sets give 1.25."""
    ranking = rank_models({name: [score + day / 100 for day in range(14)] for score, name in enumerate("dcba")})
    assert ranking.ranks == {"a": 1, "b": 2, "c": 3, "d": 4}
    assert ranking.critical_difference == pytest.approx(1.25, abs=0.005)
    assert ranking.p_value < 1e-6
    assert ranking.cliques() == [(0, 1), (1, 2), (2, 3)]
    assert Ranking({"a": 1, "b": 1.5, "c": 2, "d": 4}, 1.25, 0).cliques() == [(0, 2)]


def test_reliability_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    stated = random.dirichlet([1, 1, 1], 20_000)
    labels = (random.random(len(stated))[:, None] > stated.cumsum(axis=1)).sum(axis=1)
    observed, mean = calibration_curve((labels[:, None] == np.arange(3)).ravel(), stated.ravel(), n_bins=10)
    bins = reliability(np.vstack([stated, [[1, 0, 0]]]), np.append(labels, -1))
    assert bins[:, 1:] == pytest.approx(np.column_stack([mean, observed]))
    assert calibration_error(bins) < 0.01 < 0.1 < calibration_error(reliability(stated, np.roll(labels, 1)))


@pytest.mark.parametrize(("errors", "expected"), [(100, HELD), (41, NOT_HELD), (10, NOT_HELD)])
def test_a_branch_helps_only_if_it_is_ahead(errors, expected):
    assert outcome("visual branch", run(40), run(errors, visual=False)) == expected


def test_a_claim_must_hold_on_every_real_data_set():
    runs = [run(40), run(100, visual=False), run(40, dataset="melbourne"), run(40, dataset="melbourne", visual=False)]
    assert outcome("visual branch", *runs) == PARTLY_HELD


@pytest.mark.parametrize("where", [{"dataset": "simulated-freeway"}, {"model": "mtp"}])
def test_neither_simulated_data_nor_our_own_model_decides_a_claim(where):
    results = Results([run(40, **where), run(100, **where, visual=False)])
    assert {finding.outcome for finding in findings(results)} == {NOT_TESTABLE}


def test_a_variant_with_two_changes_speaks_for_neither():
    assert outcome("visual branch", run(40), run(100, visual=False, width=32)) == NOT_TESTABLE


def test_missing_baselines_can_refute_but_not_confirm():
    every = [run(100, model) for model in published.BASELINES]
    failed = replace(every[0], error="diverged", horizons=())
    assert outcome("eight baselines", run(40), *every) == HELD
    assert outcome("eight baselines", run(40), failed, *every[1:]) == NOT_TESTABLE
    assert outcome("eight baselines", run(40), run(10, "tst")) == NOT_HELD


def test_a_best_value_needs_a_peak_and_a_plateau_does_not():
    assert outcome("learning rate", run(40), run(100, lr=1e-5), run(41, lr=1e-3)) == HELD
    assert outcome("learning rate", run(40), run(100, lr=1e-5), run(10, lr=1e-3)) == NOT_HELD
    assert outcome("learning rate", run(40), run(41, lr=1e-3)) == NOT_HELD
    assert outcome("width over 128", run(40), run(41, width=256), run(10, width=64)) == HELD
    assert outcome("width over 128", run(40), run(10, width=256)) == NOT_HELD


@pytest.mark.parametrize(("errors", "expected"), [(0, HELD), (8, HELD), (40, NOT_HELD)])
def test_the_published_accuracy_is_reached_if_it_is_not_above_the_interval(errors, expected):
    assert outcome("published accuracy", run(errors)) == expected


@pytest.mark.parametrize(("frames", "expected"), [(True, HELD), (False, NOT_TESTABLE)])
def test_attention_is_tested_only_with_frames(frames, expected):
    rival = replace(run(100, "concatenation", "eismoinfo", fusion="concatenation"), variant="")
    base = replace(run(40, "mmtransformer-paper", "eismoinfo"), frames=frames)
    assert outcome("Cross-attention", base, rival) == expected


def test_a_failed_seed_enters_no_mean():
    results = Results([run(40), replace(run(0), seed=1, error="diverged", horizons=())])
    assert results.estimate(Group("chinatown", "mtp-paper"), None, "accuracy").mean == pytest.approx(0.9)
    assert [failed.seed for failed in results.failed] == [1]


def test_a_gain_goes_to_the_part_whose_loss_costs_it_on_real_data():
    runs = [run(40, "mtp"), run(40, "mtp", visual=False), run(120, "mtp", context=False), run(200, visual=False)]
    runs += [run(0, "mtp", "simulated-freeway"), run(200, "mtp", "simulated-freeway", visual=False)]
    assert str(attribution(Results(runs))).strip().splitlines()[2:] == [
        "| mtp | the context | ours | +0.200 | 1 | 0 | 0 |",
        "| mtp | the visual branch | the paper's | +0.000 | 0 | 1 | 0 |",
    ]

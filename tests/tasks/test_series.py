from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from roadstate.data.types import About, SeriesSet
from roadstate.errors import RoadstateError
from roadstate.features.blocks import InputSettings
from roadstate.features.encoding import soft_label_encode
from roadstate.tasks.preparation import prepare
from roadstate.tasks.samples import Samples
from roadstate.tasks.sampling import prior_shift, undersample
from roadstate.tasks.scores import confusion, measures
from roadstate.tasks.series.task import fill_gaps


def cases(count=40, channels=1, length=16, classes=("2", "10")):
    values = np.random.default_rng(0).normal(size=(count, channels, length)).astype(np.float32)
    return SeriesSet(
        about=About(name="cases"), values=values, labels=tuple(classes[i % len(classes)] for i in range(count))
    )


def test_one_file_is_split_by_class_into_three_parts_that_do_not_overlap():
    prepared = prepare(cases(50))
    parts = (prepared.split.train, prepared.split.validation, prepared.split.test)
    assert prepared.task.classes == ("2", "10")
    assert [part.counts(2).tolist() for part in parts] == [[[16, 16]], [[4, 4]], [[5, 5]]]
    assert sorted(np.concatenate([part.index for part in parts])) == list(range(50))


def test_a_class_with_one_case_is_learned_and_an_unlabelled_case_is_left_out():
    data = cases(22)
    split = prepare(replace(data, labels=("rare", "", *data.labels[2:]))).split
    assert 0 in split.train.index
    assert 1 not in (split.train + split.validation + split.test).index


def test_the_datas_own_split_is_kept():
    assert prepare(replace(cases(), test=np.arange(40) >= 25)).split.test.index.tolist() == list(range(25, 40))


def test_gaps_are_bridged():
    values = np.array([[[np.nan, 1, np.nan, np.nan, 4, np.nan], [np.nan] * 6]])
    assert fill_gaps(values, np.array([0, 7])).tolist() == [[[1, 1, 2, 3, 4, 4], [7] * 6]]


@pytest.mark.parametrize(("channels", "length"), [(1, 1), (1, 2), (1, 300), (6, 17), (400, 20)])
def test_any_shape_gives_finite_inputs(channels, length):
    data = cases(20, channels, length)
    data.values[3, 0, ::2] = np.nan
    data.values[:, -1] *= channels == 1
    batch = prepare(data).task.inputs(data, InputSettings())(np.arange(20))
    assert batch["values"].shape == (20, channels, length)
    assert np.isfinite(batch["values"]).all()
    assert np.isfinite(batch["context"]).all()
    assert 0 < batch["context"].shape[1] < 5000


def test_another_length_is_refused_unless_the_training_lengths_were_unequal():
    data = cases()
    for other in (cases(length=20), cases(length=12), cases(channels=2)):
        with pytest.raises(RoadstateError, match="1 channel"):
            prepare(data).task.inputs(other, InputSettings())
    data.values[:20, :, 10:] = np.nan
    for length in (20, 8):
        batch = prepare(data).task.inputs(cases(length=length), InputSettings())(np.arange(2))
        assert batch["values"].shape == (2, 1, 16)


def test_a_single_class_is_refused():
    with pytest.raises(RoadstateError, match="only the class 'a'"):
        prepare(cases(classes=("a",)))


def test_undersampling_caps_each_class_at_each_horizon_and_the_shift_undoes_it():
    labels = np.stack([np.repeat([0, 1], [90, 10]), np.repeat([0, 1, -1], [50, 40, 10])], axis=1)
    samples = Samples(np.arange(100), labels)
    kept = undersample(samples, 20, seed=0)
    assert kept.counts(2).tolist() == [[20, 10], [20, 20]]
    assert ((kept.labels == labels[kept.index]) | (kept.labels == -1)).all()
    np.testing.assert_allclose(
        kept.counts(2) * np.exp(prior_shift(samples.counts(2), kept.counts(2))), [[90, 10], [50, 40]]
    )


def test_soft_labels():
    np.testing.assert_allclose(soft_label_encode(np.array([1, -1]), 3, 0.1), [[0.1, 1, 0.1], [0.1, 0.1, 0.1]])


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_scores_are_scikit_learns(pairs):
    labels, predicted = np.array(pairs).T
    macro = precision_recall_fscore_support(labels, predicted, average="macro", zero_division=0)[:3]
    got = measures(confusion(labels, predicted, 5))
    np.testing.assert_allclose(list(got.values()), [accuracy_score(labels, predicted), *macro])

"""What every model in the registry must do, on each task that it supports."""

import copy
from functools import cache

import numpy as np
import pytest
import torch
from PIL import Image

from roadstate.artifacts.folder import load_model, save_model
from roadstate.data.reading import read
from roadstate.data.types import About, SeriesSet, Site, TimeTable
from roadstate.models.fitting import fit_model
from roadstate.models.networks.predictor import NetworkPredictor
from roadstate.models.registry import MODELS, model_settings, predictor_type, task_defaults
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.preparation import prepare
from roadstate.training.device import device, tensors
from tests.images.pictures import sort_into

CASES = [(name, task) for name in MODELS for task in task_defaults(name)]
HORIZONS_MIN = {"series": None, "stills": None, "congestion": (5, 15), "surface": (0, 20)}
# Each applies to the models that have such a setting.
SMALL = {"width": 16, "generator_widths": (8, 4), "shapelets": 10, "shapes": 4, "rounds": 15, "leaf_samples": 3}
SHORT = {"epochs": 2, "min_steps": 50, "batch_size": 24, "epoch_samples": 600, "lr": 1e-2}


def series(random, folder):
    """Two channels, and a bump whose width gives the class."""
    classes = np.arange(90) % 3
    bumps = np.exp(-(((np.arange(20) - 9) / np.array([1, 3, 8])[classes, None]) ** 2))
    values = np.stack([bumps, -2 * bumps], axis=1) + random.normal(0, 0.05, (90, 2, 20))
    return SeriesSet(about=About(name="bumps"), values=values.astype("f4"), labels=tuple(map(str, classes)))


def spells(step_s):
    """The classes [T, S] of three sites that each keep one for 50 steps, and the table's other fields."""
    steps = np.arange(750)
    return (steps[:, None] // 50 + np.arange(3)) % 3, {
        "about": About(name="spells"),
        "times": np.datetime64("2024-01-01", "s") + steps * step_s,
        "step_s": step_s,
        "sites": tuple(Site(id=name, free_flow_mph=65) for name in "abc"),
    }


def congestion(random, folder):
    classes, table = spells(300)
    return TimeTable.of_speeds(
        **table, speed_mph=np.array([68, 50, 25])[classes] + random.normal(0, 1.5, classes.shape)
    )


def surface(random, folder):
    classes, table = spells(1200)
    paths = tuple(str(folder / f"{number}.png") for number in range(12))
    for number, path in enumerate(paths):
        Image.fromarray(random.integers(50, size=(32, 32, 3), dtype=np.uint8) + number % 3 * 100).save(path)
    air = np.array([8, 1, -6])[classes] + random.normal(0, 0.5, classes.shape)
    return TimeTable(
        task="surface",
        **table,
        present=np.ones(classes.shape, bool),
        state=classes.astype(np.int8),
        numbers={"air_temp_c": air.astype("f4")},
        frames=(classes + 3 * random.integers(4, size=classes.shape)).astype(np.int32),
        frame_paths=paths,
    )


def stills(random, folder):
    return read(sort_into(folder, each=15))


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    @cache
    def example(task):
        make = {"series": series, "congestion": congestion, "surface": surface, "stills": stills}[task]
        data = make(np.random.default_rng(0), tmp_path_factory.mktemp(task))
        return prepare(data, TaskSettings(horizons_min=HORIZONS_MIN[task]))

    return example


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def model(request, examples):
    name, task = request.param
    changes = {key: value for key, value in SMALL.items() if key in predictor_type(name).Settings.model_fields}
    changes |= SHORT if "epochs" in predictor_type(name).Settings.model_fields else {}
    return fit_model(examples(task), name, model_settings(name, task, changes), refit=False)


@pytest.fixture
def prepared(model, examples):
    return examples(model.task.name)


def answers(model, prepared):
    return model.probabilities(prepared.data, prepared.split.test.index)


def skip_unless_network(model):
    if not isinstance(model.predictor, NetworkPredictor):
        pytest.skip("It has no `Network`.")


def training_batch(model, prepared):
    samples = prepared.split.train[:: max(1, len(prepared.split.train) // 40)]
    return tensors(model.predictor.inputs(model.task, prepared.data)(samples.index)), torch.tensor(
        samples.labels, device=device()
    ).long()


def test_learns_a_small_task(model, prepared):
    if model.name == "usual":
        pytest.skip("These spells follow no clock.")
    labels = prepared.split.test.labels
    right = model.calibration.decide(answers(model, prepared)) == labels
    assert model.answers.any()
    for horizon in np.flatnonzero(model.answers):
        scored = labels[:, horizon] >= 0
        assert np.bincount(labels[scored, horizon]).max() / scored.sum() < 0.5
        assert right[scored, horizon].mean() > 0.8


def test_the_seed_alone_decides_the_fit(model, prepared):
    brief = model.settings.model_copy(update={"min_steps": 0, "epoch_samples": 24})

    def fit(seed, outside):
        torch.manual_seed(outside)
        np.random.seed(outside)
        return answers(fit_model(prepared, model.name, brief, seed, refit=False), prepared)

    first = fit(seed=1, outside=1)
    np.testing.assert_array_equal(fit(seed=1, outside=2), first)
    if model.member(NetworkPredictor):
        assert not np.array_equal(fit(seed=2, outside=1), first)


def test_answers_the_same_from_a_moved_folder(model, prepared, tmp_path):
    save_model(model, tmp_path / "saved")
    loaded = load_model((tmp_path / "saved").rename(tmp_path / "moved"))
    assert loaded.settings == model.settings
    np.testing.assert_allclose(answers(loaded, prepared), answers(model, prepared), rtol=1e-4)


def test_gradients_reach_every_parameter(model, prepared):
    skip_unless_network(model)
    # After a step or two: a task this easy, once learned, leaves units that no sample switches on.
    brief = model.settings.model_copy(update={"min_steps": 0, "epoch_samples": 24, "lr": 1e-4})
    network = fit_model(prepared, model.name, brief, refit=False).predictor.network.train()
    trainable = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    assert bool(trainable) == bool(model.settings.epochs)
    if trainable:
        torch.manual_seed(0)
        network.zero_grad()
        network.loss(*training_batch(model, prepared)).backward()
        optimised = {id(weight) for group in network.optimizer().param_groups for weight in group["params"]}
        for name, weight in trainable.items():
            assert id(weight) in optimised, name
            assert weight.grad is not None, name
            assert weight.grad.isfinite().all(), name
            # A softmax or a normalisation can cancel a bias exactly.
            assert weight.grad.any() or name.endswith("bias"), name


def test_leaves_its_inputs_unchanged(model, prepared):
    skip_unless_network(model)
    network, drawn = copy.deepcopy(model.predictor.network), training_batch(model, prepared)
    before = copy.deepcopy(drawn)

    def draw(limit):
        return drawn

    draw.parts = lambda limit, size: iter([drawn])
    network.before_training(draw)
    network.train().loss(*drawn)
    network.eval().after_training(draw, None)
    network(drawn[0])
    torch.testing.assert_close(drawn, before, rtol=0, atol=0, equal_nan=True)


def test_an_answer_does_not_depend_on_its_batch_mates(model, prepared):
    index = prepared.split.test.index
    together = answers(model, prepared)
    for rows in [0], [len(index) - 1], [7, 2, 2]:
        apart = model.probabilities(prepared.data, index[rows])
        # As logarithms, or the confident answers of an easy task would hide a leak.
        np.testing.assert_allclose(np.log(apart + 1e-30), np.log(together[rows] + 1e-30), atol=2e-3, rtol=1e-3)


def test_reads_no_further_back_than_it_declares(model, prepared):
    data, index = model.task.latest(prepared.data, model.look_back)
    whole = model.task.latest(prepared.data, 10**9)
    np.testing.assert_allclose(model.probabilities(data, index), model.probabilities(*whole), atol=1e-4)

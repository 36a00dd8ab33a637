"""The mechanism that defines each of MTP's baselines."""

import math

import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from roadstate.errors import RoadstateError
from roadstate.models.network import Shape
from roadstate.models.networks.baselines import cafo, interpgn, lightts, shapenet, svp_t
from roadstate.models.networks.layers.subsequences import sliding_distances
from roadstate.models.networks.layers.svm import LinearSVM
from roadstate.models.registry import model_class, model_settings

BASELINES = ["tst", "shapenet", "patchtst", "svp-t", "lightts", "moderntcn", "cafo", "interpgn"]


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def build(name, channels=1, steps=24, task="series", **changes):
    shape = Shape(inputs={"values": (channels, steps)}, classes=3)
    return model_class(name)(shape, model_settings(name, task, changes)).eval()


def drawing(values):
    return lambda count: ({"values": values[:count]}, torch.arange(len(values))[:count, None] % 3)


def reach(output, source):
    """Which entries of `source` the output depends on."""
    return torch.autograd.grad((output * torch.randn_like(output)).sum(), source, retain_graph=True)[0] != 0


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize(("channels", "steps"), [(1, 2), (3, 7), (2, 101)])
def test_flat_series_of_any_shape_give_finite_gradients_and_logits(name, channels, steps):
    network, draw = build(name, channels, steps).train(), drawing(torch.zeros(4, channels, steps))
    network.before_training(draw)
    network.loss(*draw(4)).backward()
    network.eval().after_training(draw, None)
    logits = network(draw(4)[0])
    assert logits.shape == (4, 1, 3)
    assert logits.isfinite().all()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


@pytest.mark.parametrize("name", BASELINES)
def test_congestion_defaults_see_the_level_of_the_speed(name):
    network, values = build(name, steps=12, task="congestion"), torch.randn(30, 1, 12)
    network.before_training(drawing(values))
    network.after_training(drawing(values), None)
    assert (network({"values": values}) - network({"values": values + 3})).abs().max() > 1e-3


def test_a_width_that_the_heads_do_not_divide_is_refused():
    with pytest.raises(RoadstateError, match="multiple of heads"):
        model_settings("tst", "series", {"width": 30, "heads": 4})


def test_sliding_distances_match_their_definition():
    values, shapes = torch.randn(2, 3, 10), torch.randn(3, 4, 5)
    literal = (values.unfold(2, 5, 1)[:, :, None] - shapes[:, :, None]).square().mean(4)
    torch.testing.assert_close(sliding_distances(values, shapes), literal)


def test_tst_has_a_token_a_step_whose_order_only_the_learned_positions_give():
    network, values = build("tst", channels=3), torch.randn(2, 3, 24)

    def reversal_gap():
        return (network.forward_features(values.flip(2)).flip(1) - network.forward_features(values)).abs().max()

    assert network.forward_features(values).shape[:2] == (2, 24)
    assert reversal_gap() > 0.1
    torch.nn.init.zeros_(network.positions)
    assert reversal_gap() < 1e-4


def test_tst_normalises_over_the_batch_in_training():
    network, values = build("tst", dropout=0).train(), torch.randn(4, 1, 24, requires_grad=True)
    assert reach(network.forward_features(values)[0], values)[1:].any()


def test_patchtst_encodes_each_channel_alone_with_shared_weights():
    encoder = build("patchtst", channels=2, steps=96).encoder
    values = torch.randn(2, 96, 2, requires_grad=True)
    encoded = encoder(values)
    assert encoded.patch_input.shape == (2, 2, 11, 16)
    assert reach(encoded.last_hidden_state[:, 0], values).any(1).tolist() == [[True, False]] * 2
    torch.testing.assert_close(encoder(values.flip(2)).last_hidden_state.flip(1), encoded.last_hidden_state)


def test_patchtst_instance_norm_removes_level_and_scale():
    network, values = build("patchtst"), torch.randn(2, 1, 24)
    torch.testing.assert_close(network({"values": 2 * values + 3}), network({"values": values}), atol=1e-3, rtol=0)


def test_patchtst_refuses_a_single_step():
    with pytest.raises(RoadstateError, match="two steps or more"):
        build("patchtst", steps=1)


def test_lightts_samples_runs_and_intervals():
    assert lightts.continuous_sampling(torch.arange(6), 3).tolist() == [[0, 1, 2], [3, 4, 5]]
    assert lightts.interval_sampling(torch.arange(6), 3).tolist() == [[0, 2, 4], [1, 3, 5]]


def test_lightts_mixes_channels_in_its_last_block_and_is_linear_without_it():
    network, values = build("lightts", channels=2), torch.randn(1, 2, 24, requires_grad=True)
    torch.nn.init.normal_(network.across_channels.mix.weight)
    assert reach(network.forward_features(values)[:, 0], values).all()
    for weight in network.across_channels.widen.parameters():
        torch.nn.init.zeros_(weight)
    torch.testing.assert_close(network.forward_features(values), network.skip(values))


def test_moderntcn_mixes_time_features_and_variables_apart():
    block = build("moderntcn", channels=3, width=4, large_kernel=13).blocks[0]
    features = torch.randn(1, 3, 4, 24, requires_grad=True)

    def depends_on(output):
        return reach(output.reshape(features.shape)[0, 1, 2, 10], features)[0].nonzero().tolist()

    large, small = (branch(features.flatten(1, 2)) for branch in block.over_time)
    assert depends_on(large) == [[1, 2, step] for step in range(4, 17)]
    assert depends_on(small) == [[1, 2, step] for step in range(8, 13)]
    assert depends_on(block.over_features(features)) == [[1, feature, 10] for feature in range(4)]
    across = block.over_variables(features.transpose(1, 2)).transpose(1, 2)
    assert depends_on(across) == [[variable, 2, 10] for variable in range(3)]
    assert len(depends_on(block(features))) == 3 * 4 * 13


def test_cafo_plots_the_distance_between_steps():
    values = torch.tensor([[[1.0, 2, 5]]])
    assert cafo.recurrence_plots(values, 32, False)[0, 0].tolist() == [[0, 1, 4], [1, 0, 3], [4, 3, 0]]
    assert cafo.recurrence_plots(values, 32, True)[0, 0].tolist() == [[1, 1, 4], [1, 2, 3], [4, 3, 5]]


def test_cafo_weighs_a_channel_by_its_own_plot_and_can_shut_it_out():
    network, values = build("cafo", channels=3), torch.randn(1, 3, 24, requires_grad=True)
    assert reach(network.attend_and_classify(values)[0][:, 1], values).any(2).tolist() == [[False, True, False]]
    torch.nn.init.constant_(network.attention.convolve.bias[: network.settings.filters], -1e3)
    assert reach(network({"values": values}), values).any(2).tolist() == [[False, True, True]]


def test_cafo_qr_loss_is_the_upper_triangle_of_r():
    attention, labels = torch.rand(7, 4), torch.tensor([0, 0, 1, 1, 2, 2, -1])
    r = torch.linalg.qr(attention[:6].view(3, 2, 4).mean(1)).R
    torch.testing.assert_close(cafo.qr_loss(attention, labels), r.triu(1).abs().sum() / 6)
    assert cafo.qr_loss(torch.eye(3), torch.arange(3)) == 0
    assert cafo.qr_loss(attention[:, :1], labels) == 0


def test_cafo_trains_on_the_qr_loss():
    batch, labels = drawing(torch.randn(6, 3, 24))(6)
    network, plain = build("cafo", channels=3, qr_weight=0.5), build("cafo", channels=3, qr_weight=0)
    plain.load_state_dict(network.state_dict())
    penalty = cafo.qr_loss(network.attend_and_classify(batch["values"])[0], labels[:, 0])
    assert penalty > 0.01
    torch.testing.assert_close(network.loss(batch, labels) - plain.loss(batch, labels), penalty / 2)


def test_interpgn_gate_is_the_scaled_gini_index():
    posteriors = torch.tensor([[1 / 3, 1 / 3, 1 / 3], [0.5, 0.5, 0], [1, 0, 0]])
    torch.testing.assert_close(interpgn.gini_gate(posteriors.log()), torch.tensor([[0], [0.25], [1]]))


def test_interpgn_finds_a_shapelet_wherever_it_lies():
    network, values = build("interpgn", lengths=(0.25,), instance_norm=False), torch.full((3, 1, 24), 5.0)
    values[0, 0, :6] = values[1, 0, 15:21] = network.shapelets[0][0, 4].detach()
    assert network.predicates(values)[:, 0, 4].tolist() == pytest.approx([1, 1, 0], abs=1e-4)


def test_interpgn_asks_the_fcn_only_when_the_shapelets_are_in_doubt():
    network, values = build("interpgn"), torch.randn(2, 1, 24)
    weight = torch.nn.init.zeros_(network.shapelet_head.linear.weight)
    torch.testing.assert_close(network({"values": values}), network.fcn_head(network.fcn(values).mean(2)))
    torch.nn.init.constant_(weight[0], 10)
    torch.testing.assert_close(network({"values": values}), network.experts(values)[0])


def test_interpgn_penalises_shapelets_that_are_alike():
    assert interpgn.redundancy(torch.tensor([[[0.0, 0], [3, 4]]])).item() == pytest.approx(math.exp(-5) / 2)


def test_svp_t_tokens_are_the_subsequences_nearest_to_the_k_means_centres():
    network = build("svp-t", channels=2, steps=8, lengths=(0.25,), shapes=2)
    levels = torch.tensor([[-1.0, 1], [4, 9]]).repeat(10, 1, 1)
    network.before_training(drawing(levels.mT.reshape(20, 2, 1).expand(-1, -1, 8)))
    assert network.banks[0].centres[..., 0].sort().values.tolist() == [
        pytest.approx([-1, 1]),
        pytest.approx([4, 9]),
    ]

    values = torch.zeros(1, 2, 8)
    values[0, 1, 5:7] = torch.tensor([8.0, 9.5])
    shapes, places = network.tokenise(values)
    assert places[0, shapes[0].tolist().index([8, 9.5])].tolist() == [1, 5, 7]


def test_svp_t_raises_attention_between_variables_that_overlap_in_time():
    places = torch.tensor([[[0.0, 0, 4], [1, 1, 5], [1, 4, 8], [0, 0, 4]]])
    assert svp_t.overlaps(places)[0, 0].tolist() == [0, 3, 0, 0]

    network, values, seen = build("svp-t", channels=2, steps=8, lengths=(1.0,)), torch.randn(5, 2, 8), []
    layer = network.encoder.layers[0]
    layer.register_forward_pre_hook(lambda _, arguments: seen.extend(arguments))
    network({"values": values})
    tokens, bias = seen
    torch.testing.assert_close(bias[0].exp(), torch.tensor([[1, 1.5], [1.5, 1]]))
    assert not torch.allclose(layer.attend(tokens, bias), layer.attend(tokens, None), atol=1e-3)


def test_svp_t_keeps_every_variable_when_there_are_more_than_tokens():
    _, places = build("svp-t", channels=10, tokens=6).tokenise(torch.randn(1, 10, 24))
    assert sorted(places[0, :, 0].tolist()) == list(range(10))


def test_shapenet_encoder_is_causal_and_dilated():
    values = torch.randn(1, 1, 40, requires_grad=True)
    features = build("shapenet", depth=3).causal(values)
    assert reach(features[..., 30], values)[0, 0].nonzero().flatten().tolist() == list(range(2, 31))


def test_shapenet_triplet_loss_by_hand():
    near, far = torch.tensor([[1.0], [2]]), torch.tensor([[3.0], [5]])
    loss = shapenet.cluster_triplet_loss(torch.zeros(1), near, far, margin=0.5, spread_weight=0.1)
    assert loss.item() == pytest.approx(math.log((2.5 + 0.5) / 17) + 0.1 * (1 + 4))


def test_shapenet_prefers_large_and_isolated_clusters():
    embeddings, sizes = torch.tensor([[0.0], [0.1], [5]]), torch.tensor([2, 50, 2])
    assert shapenet.utilities(embeddings, sizes, 1).argmax() == 1
    assert shapenet.utilities(embeddings, sizes, 0).argmax() == 2


def test_shapenet_shapelets_are_training_subsequences_of_their_own_variable():
    network, values = build("shapenet", channels=2, shapelets=12), torch.randn(9, 2, 24)
    network.after_training(drawing(values), None)
    assert network.transform(values).amin(0).max() < 0.02
    assert network.transform(values.flip(1)).min() > 0.05


@pytest.mark.parametrize("present", [[0, 1, 2], [0, 2]])
def test_the_stored_svm_gives_scikit_learns_probabilities(present):
    features, labels = torch.randn(60, 4), torch.tensor([*present, -1]).repeat(20)[:60]
    features[:, 0] += labels
    svm = LinearSVM(4, Shape(inputs={}, classes=3, horizons_min=(15, 30)))
    svm.fit(features, torch.stack([labels, torch.ones_like(labels)], 1), c=1)
    rows, known = ((features - features.mean(0)) / features.std(0, correction=0)).numpy(), labels.numpy() >= 0
    margins = LinearSVC().fit(rows[known], labels.numpy()[known]).decision_function(rows).reshape(60, -1)
    reference = LogisticRegression().fit(margins[known], labels.numpy()[known]).predict_proba(margins)
    probabilities = svm(features).softmax(2)
    assert probabilities[:, 0, present].numpy() == pytest.approx(reference, abs=0.01)
    assert probabilities[:, 1, 1].min() > 0.99

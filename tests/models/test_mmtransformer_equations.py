"""The network against Moroto et al.'s equations, written out for one sample at a time."""

import pytest
import torch

from roadstate.errors import RoadstateError
from roadstate.features.encoding import soft_label_encode
from roadstate.models.networks.mmtransformer.attention import CrossAttention
from roadstate.models.networks.mmtransformer.classifier import Classifier, Evidence, Widths
from roadstate.models.networks.mmtransformer.features import AuxiliaryFeatures, fill_missing_steps
from roadstate.models.registry import model_settings

STEPS, WIDTH, HEADS, SITES = 5, 16, 4, 3


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def evidence():
    return Evidence(torch.randn(4, STEPS, 7), torch.randn(4, STEPS, 6), torch.zeros(4, 0), torch.arange(4))


def classifier(name):
    return Classifier(Widths(7, 6, 0, SITES), 3, model_settings(name, "surface", {"window": STEPS})).eval()


def literal_attention(x_query, querying, x_other, other):
    """Eqs. 3 to 9."""
    size = WIDTH // HEADS
    w_q, _, _ = querying.qkv.weight.view(3, HEADS, size, WIDTH)
    _, w_k, w_v = other.qkv.weight.view(3, HEADS, size, WIDTH)
    heads = [
        torch.softmax((x_query @ w_q[i].T) @ (x_other @ w_k[i].T).T / size**0.5, dim=1) @ (x_other @ w_v[i].T)
        for i in range(HEADS)
    ]
    return torch.cat(heads, dim=1) @ other.out.weight.T


def test_cross_attention_is_eqs_3_to_11():
    module, (visual, auxiliary) = CrossAttention(WIDTH, HEADS), 3 * torch.randn(2, 4, STEPS, WIDTH)
    for x_vis, x_aux, integrated in zip(visual, auxiliary, module(visual, auxiliary), strict=True):
        hat_vis = x_vis + literal_attention(x_vis, module.visual, x_aux, module.auxiliary)
        hat_aux = x_aux + literal_attention(x_aux, module.auxiliary, x_vis, module.visual)
        torch.testing.assert_close(integrated, torch.cat([hat_vis, hat_aux], dim=1))


def test_the_location_is_eq_2_on_its_soft_label_encoding():
    module, given = AuxiliaryFeatures(6, 0, SITES, model_settings("mmtransformer-paper", "surface")), evidence()
    location = torch.from_numpy(soft_label_encode(given.site.numpy() - 1, SITES, 0.1))
    x = torch.cat([given.fields, location[:, None].expand(-1, STEPS, -1)], dim=-1)
    mlp = module.steps.mlp
    weights = torch.cat([mlp.first.weight.T, module.location.weight])
    expected = mlp.rest(x @ weights + mlp.first.bias)
    torch.testing.assert_close(module(given.fields, given.context, given.site), expected)


def test_concatenation_is_eq_12_then_the_mean_then_the_mlp():
    module, given = classifier("concatenation"), evidence()
    integrated = torch.cat([module.visual(given.frames), module.auxiliary(*given[1:])], dim=-1)
    assert integrated.shape == (4, STEPS, 2 * WIDTH)
    torch.testing.assert_close(module(given), module.head(integrated.sum(dim=1) / STEPS))


def test_concatenation_differs_from_the_paper_in_nothing_else():
    paper = model_settings("mmtransformer-paper", "surface", {"fusion": "concatenation"})
    assert paper == model_settings("concatenation", "surface")
    assert isinstance(classifier("mmtransformer-paper").integrate, CrossAttention)


@pytest.mark.parametrize(("name", "blind"), [("mmtransformer-paper", True), ("mmtransformer", False)])
def test_only_the_papers_model_is_blind_to_the_order_of_steps(name, blind):
    module, given = classifier(name), evidence()
    backwards = given._replace(frames=given.frames.flip(1), fields=given.fields.flip(1))
    assert torch.allclose(module(given), module(backwards), atol=1e-6) == blind


def test_a_missing_frame_takes_the_mean_of_the_others():
    steps = torch.tensor([[1.0, 99, 3], [7, 8, 9]])[..., None]
    seen = torch.tensor([[True, False, True], [False, False, False]])
    assert fill_missing_steps(steps, seen)[..., 0].tolist() == [[1, 2, 3], [0, 0, 0]]


def test_heads_must_divide_the_width():
    with pytest.raises(RoadstateError, match="multiple of heads"):
        model_settings("mmtransformer", "surface", {"width": 18})

"""Each block of MTP against its equation, worked out with loops, numpy's FFT and scipy."""

from itertools import combinations, permutations

import numpy as np
import pytest
import torch
from scipy import signal, special
from scipy.spatial.distance import jensenshannon
from sklearn.feature_selection import f_classif
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from torch.nn import functional as F

from roadstate.features.images import image_planes
from roadstate.models.network import Shape, cross_entropy
from roadstate.models.networks.mtp.contrastive import cross_modal_contrastive, supervised_contrastive
from roadstate.models.networks.mtp.frequency_mlp import FrequencyMLP
from roadstate.models.networks.mtp.fusion import Fusion
from roadstate.models.networks.mtp.image import ImageGenerator, PatchEncoder
from roadstate.models.networks.mtp.kernel_head import CENTRES, RIDGE, KernelHead, relevance
from roadstate.models.networks.mtp.network import MTP
from roadstate.models.networks.mtp.spectrum import SpectrumBlock, fir_bank
from roadstate.models.networks.mtp.transitions import Transitions
from roadstate.models.registry import model_settings


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def array(tensor):
    return tensor.detach().double().numpy()


def close(tensor, expected, tolerance=2e-5):
    np.testing.assert_allclose(array(tensor), expected, atol=tolerance, rtol=1e-4)


def shaken(module):
    """Weights that start as ones or zeros would hide a misplaced factor."""
    for parameter in module.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    return module


@pytest.mark.parametrize(("steps", "size", "count"), [(12, 4, 2), (7, 4, 9), (12, 20, 9)])
def test_frequency_mlp(steps, size, count):
    block, values = FrequencyMLP(3, steps, size, layers=2, width=5), torch.randn(count, 3, steps)
    spectrum = np.fft.rfft(array(values)[..., None] * array(block.psi), axis=2, norm="ortho")
    for layer in block.layers:
        bias = array(layer.bias)
        mixed = spectrum @ (array(layer.real) + 1j * array(layer.imaginary)) + bias[:size] + 1j * bias[size:]
        spectrum = np.maximum(mixed.real, 0) + 1j * np.maximum(mixed.imag, 0)
    series = np.fft.irfft(spectrum, n=steps, axis=2, norm="ortho")
    if size > 16:
        series = series @ array(block.narrow.weight).T
    close(block(values), np.einsum("bclm,clmw->bw", series, array(block.readout)))


def test_planes_are_the_value_its_padded_spectrum_and_the_time_of_day():
    values = torch.randn(2, 1, 6)
    planes = array(image_planes(values, torch.tensor([0.0, 10.0]), steps_per_day=24))[1, 0]
    row, time = array(values)[1, 0], np.arange(10, 16)
    magnitude = [abs(sum(row * np.exp(-2j * np.pi * k * np.arange(6) / 6))) / 6**0.5 for k in range(4)]
    expected = [row, [*magnitude, 0, 0], np.sin(2 * np.pi * time / 24), np.cos(2 * np.pi * time / 24)]
    np.testing.assert_allclose(planes.T, expected, atol=1e-5)


@pytest.mark.parametrize(("channels", "steps"), [(1, 12), (1, 100), (3, 12)])
def test_image_and_its_tokens_equal_those_of_the_whole_picture(channels, steps):
    generator, encoder = ImageGenerator(channels, steps, (6, 4)), PatchEncoder(16, 5)
    first, second, _, third, _ = generator.convolutions
    planes = torch.randn(2, channels, steps, 4)
    images = generator(planes)
    for number, plane in enumerate(planes):
        by_variable = F.conv1d(plane.transpose(1, 2), first.weight[:, :, 0], first.bias, padding=1)
        small = third(second(by_variable.transpose(0, 1)[None]).tanh()).tanh()
        picture = F.interpolate(small, (64, 64), mode="bilinear")[0]
        picture = array((picture - picture.min()) / (picture.max() - picture.min()))
        close(images[number].expand(3, 64, 64), picture)
        for row, column in [(0, 0), (1, 3), (3, 2)]:
            patch = picture[:, 16 * row : 16 * row + 16, 16 * column : 16 * column + 16]
            token = (array(encoder.embedding.weight) * patch).sum(axis=(1, 2, 3)) + array(encoder.embedding.bias)
            close(encoder(images)[4 * row + column, number], token + array(encoder.positions)[row, column, 0])


def scipy_bank():
    cutoffs = [(0.25, True), ([0.25, 0.5], False), ([0.5, 0.75], False), (0.75, False)]
    return [signal.firwin(9, edge, window="hamming", pass_zero=low, scale=False) for edge, low in cutoffs]


def test_fir_bank_is_scipys():
    close(fir_bank(4, 9), scipy_bank(), 1e-12)


@pytest.mark.parametrize("count", [10, 5])
def test_spectrum_compression_and_gate(count):
    own, other = (shaken(SpectrumBlock(n, 3, bands=4, taps=9, gates=True)) for n in (count, 4))
    tokens, other_tokens = torch.randn(count, 2, 3), torch.randn(4, 2, 3)

    def compressed(block, x):
        power = np.abs(np.fft.rfft(array(x), axis=0, norm="ortho")) ** 2
        responses = [np.abs(signal.freqz(taps, worN=2 * np.pi * np.fft.rfftfreq(len(x)))[1]) for taps in scipy_bank()]
        bands = zip(responses, array(block.gains), strict=True)
        return sum(power / len(power) * response[:, None, None] * gain for response, gain in bands)

    gate = (compressed(other, other_tokens) * array(other.delta)).mean(axis=0)
    summed = array(tokens) + np.fft.irfft(compressed(own, tokens) * gate, n=count, axis=0, norm="ortho")
    normed = (summed - summed.mean(-1, keepdims=True)) / np.sqrt(summed.var(-1, keepdims=True) + 1e-5)
    got = own(tokens, own.compress(tokens), other.gate(other.compress(other_tokens)))
    close(got, normed * array(own.norm.weight) + array(own.norm.bias))


def test_fusion_weighs_each_sample_by_its_own_divergence():
    fusion, features = shaken(Fusion(3, 6, horizons=2, classes=4)), list(2 * torch.randn(3, 5, 6))
    fused, logits = fusion(features)
    posteriors, weights = special.softmax(array(logits), axis=-1), array(fusion.weights)[:, 0]
    for sample in range(5):
        pairs = combinations(posteriors[:, sample], 2)
        delta = np.mean([jensenshannon(p, q, base=2, axis=-1) ** 2 for p, q in pairs])
        x = np.stack([array(feature[sample]) for feature in features])
        assert 0.05 < delta < 1
        close(fused[sample], (1 - delta) * (weights * x).sum(axis=0) + delta * x.sum(axis=0))


def test_supervised_contrastive_loss():
    features, labels = F.normalize(torch.randn(3, 7, 4), dim=-1), [0, 0, 0, 1, 1, 2, -1]
    terms = []
    for z in array(features):
        for i in range(5):
            rivals = sum(np.exp(z[i] @ z[a] / 0.5) for a in range(7) if a != i)
            partners = [p for p in range(7) if p != i and labels[p] == labels[i]]
            terms.append(np.mean([-np.log(np.exp(z[i] @ z[p] / 0.5) / rivals) for p in partners]))
    close(supervised_contrastive(features, torch.tensor(labels), 0.5), np.mean(terms))


def test_cross_modal_contrastive_loss():
    features = F.normalize(torch.randn(3, 5, 4), dim=-1)
    terms = [
        -np.log(np.exp(a[i] @ b[i] / 0.5) / sum(np.exp(a[i] @ b[j] / 0.5) for j in range(5)))
        for a, b in permutations(array(features), 2)
        for i in range(5)
    ]
    close(cross_modal_contrastive(features, 0.5), np.mean(terms))


def test_kernel_head_is_laplacian_kernel_ridge_on_features_weighted_by_omega_squared():
    labels = torch.arange(30) % 3
    features = torch.randn(30, 4) + labels[:, None] * torch.tensor([3.0, 1, 1, 2])
    ratio = f_classif(array(features), labels)[0]
    close(relevance(features, F.one_hot(labels).float()), 2 * (ratio - 1) / (2 * (ratio - 1) + 30))
    head, new = KernelHead(4, 3), torch.randn(6, 4)
    head.fit(features, labels)
    assert sorted(head.chosen.tolist()) == [0, 3]
    known, asked = (array(part[:, head.chosen] * head.weights) for part in (features, new))
    ridge = KernelRidge(alpha=RIDGE, kernel="laplacian", gamma=1).fit(known, np.eye(3)[labels] - 1 / 3)
    close(head(new), ridge.predict(asked), 1e-4)


@pytest.mark.parametrize("distinct", [1000, 50])
def test_kernel_head_on_many_cases_is_the_nystroem_ridge_on_its_centres(distinct):
    labels = torch.arange(distinct) % 2
    features = (torch.randn(distinct, 12) + labels[:, None]).repeat(1000 // distinct, 1)
    labels, head, new = labels.repeat(1000 // distinct), KernelHead(12, 2), torch.randn(700, 12)
    head.fit(features, labels)
    assert len(head.cases) == CENTRES
    known, asked = (array(part[:, head.chosen] * head.weights) for part in (features, new))
    mapped = Nystroem("laplacian", gamma=1, n_components=CENTRES).fit(array(head.cases))
    ridge = Ridge(alpha=RIDGE, fit_intercept=False).fit(mapped.transform(known), np.eye(2)[labels] - 1 / 2)
    close(head(new), ridge.predict(mapped.transform(asked)), 2e-3)


def test_transitions_are_the_records_counts_on_top_of_a_leaning_to_stay():
    block = Transitions(horizons=1, classes=2)
    block.fit(torch.tensor([0, 0, 0, 1, -1]), torch.tensor([[0], [1], [1], [-1], [1]]))
    close(block(torch.tensor([0, 1, -1])).exp()[:, 0], [[11 / 14, 3 / 14], [1 / 11, 10 / 11], [12 / 25, 13 / 25]])


def small_mtp(channels=1, **changes):
    inputs = {"values": (channels, 12), "context": (5,), "clauses": (4,), "start": ()}
    shape = Shape(
        inputs=inputs, classes=3, tables={"clauses": np.random.default_rng(0).normal(size=(9, 6)).astype("f4")}
    )
    batch = {
        "values": torch.randn(8, channels, 12),
        "context": torch.randn(8, 5),
        "clauses": torch.randint(9, (8, 4)),
        "start": torch.zeros(8),
    }
    return (
        MTP(shape, model_settings("mtp-paper", "series", {"width": 8, **changes})),
        batch,
        torch.arange(8)[:, None] % 3,
    )


def test_the_loss_is_the_weighted_sum_of_its_terms():
    network, batch, labels = small_mtp(alpha=0.3, beta=0.7, gamma=2.0, fusion="average")
    units = F.normalize(torch.stack(list(network.branch_features(batch).values())), dim=-1)
    terms = supervised_contrastive(units, labels[:, 0], 0.07), cross_modal_contrastive(units, 0.07)
    close(
        network.loss(batch, labels), array(0.3 * terms[0] + 0.7 * terms[1] + 2 * cross_entropy(network(batch), labels))
    )


def test_the_default_fusion_adds_the_mean_loss_of_the_branches_own_heads():
    network, batch, labels = small_mtp(alpha=0, beta=0, gamma=2.0)
    own_logits = network.fuse(network.branch_features(batch))[1]
    assert len(own_logits) == 3
    own = torch.stack([cross_entropy(logits, labels) for logits in own_logits]).mean()
    close(network.loss(batch, labels), array(2 * cross_entropy(network(batch), labels) + own))


def test_image_and_text_gate_each_other_and_leave_the_series_branch_alone():
    network, batch, _ = small_mtp()
    before = network.branch_features(batch)
    other_text = network.branch_features(batch | {"clauses": (batch["clauses"] + 1) % 9})
    other_image = network.branch_features(batch | {"values": -batch["values"]})
    assert not torch.allclose(before["visual"], other_text["visual"])
    assert not torch.allclose(before["textual"], other_image["textual"])
    assert torch.equal(before["numeric"], other_text["numeric"])


@pytest.mark.parametrize(
    "changes",
    [
        {"numeric": False},
        {"visual": False},
        {"textual": False},
        {"numeric": False, "visual": False},
        {"fir": False},
        {"fusion": "average"},
        {"channels": 20},
        {"image_encoder": "resnet10t"},
        {"image_encoder": "timm/vit_tiny_patch16_224"},
    ],
    ids=str,
)
def test_every_variant_sends_a_gradient_to_all_its_parameters(changes):
    network, batch, labels = small_mtp(**changes)
    network.loss(batch, labels).backward()
    assert [name for name, parameter in network.named_parameters() if parameter.grad is None] == []
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())

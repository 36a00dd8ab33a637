"""How MTP's fused and single features set the classes apart. N test samples."""

from dataclasses import dataclass

import numpy as np
import torch

from roadstate.errors import RoadstateError
from roadstate.models.model import Model
from roadstate.models.networks.mtp.network import MTP
from roadstate.models.networks.predictor import NetworkPredictor
from roadstate.records import Array
from roadstate.tasks.preparation import Prepared
from roadstate.tasks.sampling import at_most, undersample
from roadstate.training.device import tensors

FEATURES, FUSED = "features", "fused"
PERPLEXITY = 30


@dataclass(frozen=True, kw_only=True)
class FeatureMap:
    """Each entry of `points` and `silhouettes` is a branch, or FUSED."""

    classes: tuple[str, ...]
    labels: Array
    """[N], at the first horizon."""
    blocks: Array
    """[N]: each sample's day or case."""
    points: dict[str, Array]
    """[N, 2], by t-SNE."""
    silhouettes: dict[str, Array]
    """[N], of the features themselves, since t-SNE does not keep distances."""


def map_features(model: Model, prepared: Prepared, count: int) -> FeatureMap:
    """Map at most `count` test samples, as many of each class as there are."""
    from sklearn.manifold import TSNE
    from sklearn.metrics import silhouette_samples

    classes, test = model.task.classes, prepared.split.test
    predictor = model.member(NetworkPredictor)
    if predictor is None or not isinstance(network := predictor.network, MTP):
        raise RoadstateError(f"{model.name} has no branches to map. Give the experiment `models: [mtp]`.")
    first = type(test)(test.index, test.labels[:, :1])
    samples = at_most(undersample(first, max(count // len(classes), 2), seed=0), count, seed=0)
    labels = samples.labels[:, 0]
    with torch.inference_mode():
        branches = network.branch_features(tensors(predictor.inputs(model.task, prepared.data)(samples.index)))
        features = {name: part.cpu().numpy() for name, part in ({FUSED: network.fuse(branches)[0]} | branches).items()}
    tsne = TSNE(perplexity=min(PERPLEXITY, (len(labels) - 1) / 3), max_iter=500, init="random", random_state=0)
    separable = 1 < len(np.unique(labels)) < len(labels)
    return FeatureMap(
        classes=classes,
        labels=labels,
        blocks=model.task.blocks(prepared.data, samples.index).numbers,
        points={name: tsne.fit_transform(part) for name, part in features.items()},
        silhouettes={name: silhouette_samples(part, labels) for name, part in features.items() if separable},
    )

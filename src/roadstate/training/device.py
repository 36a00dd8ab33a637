"""Where a network runs, and running it over many samples."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from roadstate.features.blocks import Arrays, Inputs
from roadstate.models.network import Batch, Network
from roadstate.progress import progress


def device() -> torch.device:
    """The GPU if there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensors(arrays: Arrays) -> Batch:
    """A batch on the device."""
    target = device()
    return {name: torch.as_tensor(array, device=target) for name, array in arrays.items()}


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Hold torch, BLAS and OpenMP to so many threads. The count can change the last bits of a result."""
    from threadpoolctl import threadpool_limits

    before = torch.get_num_threads()
    with threadpool_limits(count):
        torch.set_num_threads(count or before)
        try:
            yield
        finally:
            torch.set_num_threads(before)


def run_network(network: Network, inputs: Inputs, index: np.ndarray) -> np.ndarray:
    """Logits [N, H, K] for the samples `index`."""
    network.eval()
    size = network.settings.predict_batch
    logits = np.empty((len(index), network.shape.horizons, network.shape.classes), np.float32)
    with torch.inference_mode():
        for start in progress(range(0, len(index), size), "predicting", unit="batch"):
            logits[start : start + size] = network(tensors(inputs(index[start : start + size]))).cpu().numpy()
    return logits

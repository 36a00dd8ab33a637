"""What a network costs, in counts that are the same on every machine."""

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from roadstate.features.blocks import Inputs
from roadstate.models.network import Network
from roadstate.training.device import tensors


def parameters(network: Network) -> int:
    """The weights that are learned by gradient. A frozen encoder is not the network's."""
    return sum(parameter.numel() for parameter in network.parameters())


def multiply_adds(network: Network, inputs: Inputs, index: np.ndarray) -> int:
    """Of the matrix products and convolutions for one more sample in a batch. Work done once a batch is left out."""
    if not parameters(network):
        return 0
    counts = []
    for size in (1, 2):
        batch = tensors(inputs(index[:1].repeat(size)))
        # Torch's fused attention kernels, which it takes when gradients are off, escape the counter.
        with torch.enable_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            network.eval()(batch)
        counts.append(counter.get_total_flops())
    return (counts[1] - counts[0]) // 2

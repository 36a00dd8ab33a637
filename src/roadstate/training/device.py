"""Where a network runs, and its weights as bytes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from roadstate.features.blocks import Arrays

Batch = dict[str, Tensor]


def device() -> torch.device:
    """The GPU if there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16() -> bool:
    """Whether the device multiplies bfloat16 in hardware. Where it does not, that is slower than float32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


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


def weights_bytes(module: nn.Module) -> bytes:
    """Its state as safetensors."""
    return save({name: value.detach().cpu().contiguous().clone() for name, value in module.state_dict().items()})


def load_weights(module: nn.Module, stored: bytes) -> None:
    """The reverse of `weights_bytes`. The module is then on the device, ready to answer."""
    module.load_state_dict(load(stored))
    module.to(device()).eval()

"""Buffers whose size is known only once they are fitted."""

from functools import partial
from typing import Any

from torch import Tensor, nn


def _take_sizes(names: tuple[str, ...], module: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name in names:
        setattr(module, name, getattr(module, name).new_empty(state[prefix + name].shape))


def register_fitted(module: nn.Module, **buffers: Tensor) -> None:
    """Register buffers that take their sizes from the state that is loaded."""
    for name, empty in buffers.items():
        module.register_buffer(name, empty)
    module.register_load_state_dict_pre_hook(partial(_take_sizes, tuple(buffers)))

"""Attention rollout (Abnar and Zuidema 2020; section 4.3.3 of Moroto et al.). N frames, P tokens."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from roadstate.features.frames.encoder import embed, frozen_encoder, pools_patches
from roadstate.features.frames.modality import Frames
from roadstate.models.model import Model
from roadstate.models.networks.predictor import NetworkPredictor


def frames_of(model: Model) -> Frames | None:
    """The model's camera modality, if it was fitted on frames."""
    predictor = model.member(NetworkPredictor)
    return cast(Frames, predictor.modalities.get("frames")) if predictor else None


def roll_out(layers: list[Tensor]) -> Tensor:
    """Each layer's attention [N, heads, P, P] -> [N, P, P]: how much of each output comes from each input.

    The heads are averaged, and the residual connection counts for half.
    """
    flow = identity = torch.eye(layers[0].shape[-1], device=layers[0].device)
    for attention in layers:
        flow = (attention.mean(dim=1) + identity) / 2 @ flow
    return flow


def _attention(vit: Any, pixels: Tensor) -> list[Tensor]:
    """Worked out from each block's queries and keys, since the fused kernel does not give it out."""
    layers = []

    def watch(attention: Any) -> Any:
        def record(_module: Any, _inputs: Any, output: Tensor) -> None:
            query, key, _ = output.unflatten(-1, (3, attention.num_heads, -1)).permute(2, 0, 3, 1, 4)
            layers.append((attention.q_norm(query) @ attention.k_norm(key).mT * attention.scale).softmax(dim=-1))

        return attention.qkv.register_forward_hook(record)

    hooks = [watch(block.attn) for block in vit.blocks]
    try:
        with torch.inference_mode():
            embed(vit, pixels)
    finally:
        for hook in hooks:
            hook.remove()
    return layers


def rollout(model: Model, pixels: np.ndarray) -> np.ndarray:
    """uint8 [N, 3, height, width] -> [N, rows, columns]: each patch's share of the class token's attention."""
    frames = frames_of(model)
    assert frames is not None
    fine_tuned = frames.moments is None
    predictor: Any = model.member(NetworkPredictor)
    vit = predictor.network.eval().encoder if fine_tuned else frozen_encoder(frames.encoder, frames.size)
    layers = _attention(vit, torch.from_numpy(pixels))
    # With no class token, every patch's output counts alike, as in the mean that the model is given.
    outputs = roll_out(layers).mean(dim=1) if pools_patches(vit) else roll_out(layers)[:, 0]
    shares = outputs[:, vit.num_prefix_tokens :]
    return (shares / shares.sum(dim=1, keepdim=True)).unflatten(1, vit.patch_embed.grid_size).cpu().numpy()

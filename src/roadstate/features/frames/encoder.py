"""E_vis of Eq. 1 in Moroto et al. 2024: a pretrained ViT, named `model@revision`. N frames."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from roadstate.errors import RoadstateError
from roadstate.features.hub import newest_revision

SIGLIP = "google/siglip-base-patch16-224@7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
SIGLIP_SIZE = (224, 224)
VIT_TINY = "vit_tiny_patch16_224.augreg_in21k_ft_in1k@7d3afdd0cf93ad84d986eb2d6bcc5812ebd0b106"
VIT_BASE = "vit_base_patch16_224.augreg2_in21k_ft_in1k@063c6c38a5d8510b2e57df480445e94b231dad2c"
GREY = 128


def is_siglip(encoder: str) -> bool:
    """It is the one encoder that is not timm's, and that reads captions too."""
    return encoder.partition("@")[0] == SIGLIP.partition("@")[0]


def _repository(name: str) -> str:
    import timm

    if is_siglip(name):
        return name
    if name not in timm.list_models("vit_*", module="vision_transformer", pretrained=True):
        raise RoadstateError(
            f"The encoder {name!r} is not one of timm's pretrained vision transformers. "
            f"Use a full name such as {VIT_TINY.partition('@')[0]}, or {SIGLIP.partition('@')[0]}."
        )
    return f"timm/{name}"


def _unreachable(encoder: str) -> RoadstateError:
    return RoadstateError(
        f"The encoder {encoder} is not in the Hugging Face cache and could not be downloaded. "
        "Check its revision and the network. A table of road weather also fits with --set inputs=fields."
    )


def pinned(encoder: str) -> str:
    """The encoder's name with a revision: the hub's newest, if it has none."""
    if "@" in encoder:
        return encoder
    if is_siglip(encoder):
        return SIGLIP
    try:
        return f"{encoder}@{newest_revision(_repository(encoder))}"
    except OSError:
        raise _unreachable(encoder) from None


def _siglip(name: str, revision: str, size: tuple[int, int], *, pretrained: bool) -> Any:
    from roadstate.features.frames.siglip import Siglip

    vit = Siglip(size)
    if pretrained:
        vit.load_checkpoint(name, revision)
    return vit


def create_encoder(encoder: str, size: tuple[int, int], *, pretrained: bool) -> Any:
    """The ViT without its head, for frames of `size` (width, height). It leaves torch's seed as it was."""
    import timm

    name, _, revision = encoder.partition("@")
    source = {"hf_hub_id": f"{_repository(name)}@{revision or 'main'}"}
    try:
        with torch.random.fork_rng(devices=[]):
            if is_siglip(name):
                return _siglip(name, revision or "main", size, pretrained=pretrained)
            return timm.create_model(
                name, pretrained, pretrained_cfg_overlay=source, num_classes=0, img_size=size[::-1]
            )
    except OSError:
        raise _unreachable(encoder) from None


def has_bfloat16() -> bool:
    """Whether the hardware multiplies in bfloat16 itself. Elsewhere it is slower than float32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


@lru_cache(maxsize=2)
def frozen_encoder(encoder: str, size: tuple[int, int], dtype: torch.dtype = torch.float32) -> Any:
    """The pretrained ViT, ready to encode, on a GPU where there is one."""
    vit = create_encoder(encoder, size, pretrained=True).eval().requires_grad_(False)
    return vit.to("cuda" if torch.cuda.is_available() else "cpu", dtype)


def caption_vectors(captions: list[str], encoder: str) -> np.ndarray:
    """[len(captions), E] at unit length, from SigLIP's text tower."""
    from roadstate.features.frames.siglip import embed_captions

    try:
        return embed_captions(captions, *encoder.split("@"))
    except OSError:
        raise _unreachable(encoder) from None


def pools_patches(vit: Any) -> bool:
    """Whether a summary of any of the patches can be had, and not only a class token."""
    return vit.pretrained_cfg.get("pools_patches", False)


def _tokens(vit: Any, pixels: Tensor) -> Tensor:
    """uint8 [N, 3, height, width] -> [N, P, E]"""
    device = vit.pos_embed.device
    mean, spread = (torch.tensor(vit.pretrained_cfg[key], device=device)[:, None, None] for key in ("mean", "std"))
    return vit.forward_features(((pixels.to(device) / 255 - mean) / spread).to(vit.pos_embed.dtype))


def _summary(vit: Any, tokens: Tensor) -> Tensor:
    return (vit.attn_pool(tokens) if pools_patches(vit) else tokens[:, 0]).float()


def embed(vit: Any, pixels: Tensor) -> Tensor:
    """uint8 [N, 3, height, width] -> [N, 2 E]: the summary, then the mean of the patch tokens."""
    tokens = _tokens(vit, pixels)
    return torch.cat([_summary(vit, tokens), tokens[:, vit.num_prefix_tokens :].float().mean(dim=1)], dim=1)


def embed_roads(vit: Any, pixels: Tensor, roads: Tensor) -> Tensor:
    """[N, 3 E]: as `embed`, of the patches that are mostly in `roads` [N, height, width]; then the whole summary.

    A class token cannot be kept to the road, so such an encoder is shown grey in place of the rest.
    """
    if not pools_patches(vit):
        pixels = pixels.where(roads[:, None], GREY)
    tokens = _tokens(vit, pixels)
    shares = torch.nn.functional.adaptive_avg_pool2d(roads.float(), vit.patch_embed.grid_size).flatten(1)
    on_road = shares >= shares.amax(dim=1, keepdim=True) / 2
    rows = []
    # One frame at a time: in bfloat16 a summary's last bits would else depend on the size of its batch.
    for frame, chosen in zip(tokens, on_road.to(tokens.device), strict=True):
        summary = _summary(vit, frame[None])[0]
        road = frame[vit.num_prefix_tokens :][chosen]
        own = _summary(vit, road[None])[0] if pools_patches(vit) and not chosen.all() else summary
        rows.append(torch.cat([own, road.float().mean(dim=0), summary]))
    return torch.stack(rows)

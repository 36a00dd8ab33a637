"""E_vis of Eq. 1 in Moroto et al. 2024: a pretrained timm ViT, named `model@revision`. N frames."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from roadstate.errors import RoadstateError

VIT_TINY = "vit_tiny_patch16_224.augreg_in21k_ft_in1k@7d3afdd0cf93ad84d986eb2d6bcc5812ebd0b106"
VIT_BASE = "vit_base_patch16_224.augreg2_in21k_ft_in1k@063c6c38a5d8510b2e57df480445e94b231dad2c"


def _repository(name: str) -> str:
    import timm

    if name not in timm.list_models("vit_*", module="vision_transformer", pretrained=True):
        raise RoadstateError(
            f"The encoder {name!r} is not one of timm's pretrained vision transformers. "
            f"Use a full name such as {VIT_TINY.partition('@')[0]}."
        )
    return f"timm/{name}"


def _unreachable(encoder: str) -> RoadstateError:
    return RoadstateError(
        f"The encoder {encoder} is not in the Hugging Face cache and could not be downloaded. "
        "Check its revision and the network, or fit with --set inputs=fields."
    )


def pinned(encoder: str) -> str:
    """The encoder's name with a revision: the hub's newest, if it has none."""
    if "@" in encoder:
        return encoder
    from huggingface_hub import hf_hub_download

    try:
        return f"{encoder}@{Path(hf_hub_download(_repository(encoder), 'config.json')).parent.name}"
    except OSError:
        raise _unreachable(encoder) from None


def create_encoder(encoder: str, size: tuple[int, int], *, pretrained: bool) -> Any:
    """The ViT without its head, for frames of `size` (width, height). It leaves torch's seed as it was."""
    import timm

    name, _, revision = encoder.partition("@")
    source = {"hf_hub_id": f"{_repository(name)}@{revision or 'main'}"}
    try:
        with torch.random.fork_rng(devices=[]):
            return timm.create_model(
                name, pretrained, pretrained_cfg_overlay=source, num_classes=0, img_size=size[::-1]
            )
    except OSError:
        raise _unreachable(encoder) from None


@lru_cache(maxsize=1)
def frozen_encoder(encoder: str, size: tuple[int, int]) -> Any:
    """The pretrained ViT, ready to encode, on a GPU where there is one."""
    vit = create_encoder(encoder, size, pretrained=True).eval().requires_grad_(False)
    return vit.to("cuda" if torch.cuda.is_available() else "cpu")


def embed(vit: Any, pixels: Tensor) -> Tensor:
    """uint8 [N, 3, height, width] -> [N, 2 E]: the class token, then the mean of the patch tokens."""
    mean, spread = (vit.pos_embed.new_tensor(vit.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
    tokens = vit.forward_features((pixels.to(mean.device) / 255 - mean) / spread)
    return torch.cat([tokens[:, 0], tokens[:, vit.num_prefix_tokens :].mean(dim=1)], dim=1)

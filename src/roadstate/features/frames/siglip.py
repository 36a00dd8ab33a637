"""SigLIP (Zhai et al. 2023) from its publisher's checkpoint: the image tower as a timm ViT, and the text tower."""

from collections.abc import Sequence

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from timm.models.vision_transformer import VisionTransformer, checkpoint_filter_fn
from torch import Tensor

TOWER = "vision_model."
TEXT_TOKENS = 64
"""It was trained on texts padded to this length, and reads the last position."""
TIMM_NAMES = {
    "embeddings.patch_embedding": "patch_embed.proj",
    "embeddings.position_embedding.weight": "pos_embed",
    "encoder.layers": "blocks",
    "layer_norm": "norm",
    "self_attn.out_proj": "attn.proj",
    "post_layernorm": "norm",
    "head.probe": "attn_pool.latent",
    "head.attention.out_proj": "attn_pool.proj",
    "head.layernorm": "attn_pool.norm",
    "head.mlp": "attn_pool.mlp",
}


class Siglip(VisionTransformer):
    """ViT-B/16 with no class token: `attn_pool` sums the patches up."""

    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__(
            img_size=size[::-1],
            num_classes=0,
            class_token=False,
            global_pool="map",
            act_layer="gelu_tanh",
            weight_init="skip",
        )
        self.pretrained_cfg = {"mean": (0.5, 0.5, 0.5), "std": (0.5, 0.5, 0.5), "pools_patches": True}

    def load_checkpoint(self, repository: str, revision: str) -> None:
        """Take the pretrained weights, with the positions scaled to this size."""
        with safe_open(hf_hub_download(repository, "model.safetensors", revision=revision), "pt") as file:
            names = [name for name in file.keys() if name.startswith(TOWER)]  # noqa: SIM118
            weights = {_timm_name(name): file.get_tensor(name) for name in names}
        weights["pos_embed"] = weights["pos_embed"][None]
        for kind in ("weight", "bias"):
            _regroup_attention(weights, kind, len(self.blocks))
        self.load_state_dict(checkpoint_filter_fn(weights, self))


def _timm_name(name: str) -> str:
    name = name.removeprefix(TOWER)
    for theirs, timms in TIMM_NAMES.items():
        name = name.replace(theirs, timms)
    return name


def _regroup_attention(weights: dict[str, Tensor], kind: str, blocks: int) -> None:
    """timm joins the blocks' queries, keys and values, and keeps the pool's queries apart."""
    for block in range(blocks):
        parts = [weights.pop(f"blocks.{block}.self_attn.{part}_proj.{kind}") for part in "qkv"]
        weights[f"blocks.{block}.attn.qkv.{kind}"] = torch.cat(parts)
    query, key, value = weights.pop(f"head.attention.in_proj_{kind}").chunk(3)
    weights[f"attn_pool.q.{kind}"] = query
    weights[f"attn_pool.kv.{kind}"] = torch.cat([key, value])


def embed_captions(captions: Sequence[str], repository: str, revision: str) -> np.ndarray:
    """[len(captions), 768] at unit length, in the space of the images' summaries."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Its own tokenizer class needs SentencePiece, and the same vocabulary is in this file.
    vocabulary = hf_hub_download(repository, "tokenizer.json", revision=revision)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=vocabulary, pad_token="</s>")
    tokens = tokenizer(list(captions), padding="max_length", max_length=TEXT_TOKENS, return_tensors="pt")
    with torch.random.fork_rng(devices=[]):
        tower = transformers.SiglipTextModel.from_pretrained(repository, revision=revision)
    with torch.inference_mode():
        vectors = tower(tokens["input_ids"]).pooler_output
    return torch.nn.functional.normalize(vectors, dim=1).numpy()

"""Sentences to vectors, by a frozen pretrained encoder: a folder, or a hub name with or without `@revision`."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from roadstate.errors import RoadstateError
from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.hub import newest_revision

MINI_LM = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
MAX_TOKENS = 128


def _unavailable(name: str, setting: str) -> RoadstateError:
    return RoadstateError(
        f"The {setting.replace('_', ' ')} {name} could not be downloaded or loaded. Check its name and the "
        f"connection to huggingface.co, or give a local copy with --set {setting}=FOLDER."
    )


def pinned(encoder: str) -> str:
    """A name that means the same encoder later, and from another folder."""
    if Path(encoder).is_dir():
        return str(Path(encoder).resolve())
    if "@" in encoder:
        return encoder
    try:
        return f"{encoder}@{newest_revision(encoder)}"
    except (OSError, ValueError) as error:
        raise _unavailable(encoder, "text_encoder") from error


@cache
def pretrained(kind: str, name: str, setting: str) -> tuple[Any, Any]:
    """A transformers tokenizer, and a model of the auto class `kind`. `setting` is the key that names them."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source, _, revision = (name, "", "") if Path(name).is_dir() else name.partition("@")
    options: dict[str, Any] = {"revision": revision or None, "trust_remote_code": False}
    try:
        with torch.random.fork_rng():
            model = getattr(transformers, kind).from_pretrained(source, dtype=torch.float32, **options)
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
    except (OSError, ValueError) as error:
        raise _unavailable(name, setting) from error
    return tokenizer, model.to("cuda" if torch.cuda.is_available() else "cpu").eval()


def _encode(texts: list[str], encoder: str) -> np.ndarray:
    """The mean of each text's token states, at unit length."""
    tokenizer, model = pretrained("AutoModel", encoder, "text_encoder")
    vectors = []
    # One text at a time: a vector's last bits would otherwise depend on what was encoded along with it.
    for text in texts:
        tokens = tokenizer(text, truncation=True, max_length=MAX_TOKENS, return_tensors="pt").to(model.device)
        with torch.inference_mode():
            vectors.append(model(**tokens).last_hidden_state[0].mean(dim=0))
    return torch.nn.functional.normalize(torch.stack(vectors), dim=1).cpu().numpy()


def embed_texts(texts: Sequence[str], encoder: str, store: EmbeddingCache) -> np.ndarray:
    """[len(texts), D]. The encoder is loaded only if some text is not in the cache."""
    keys = [hashlib.sha256(text.encode()).digest() for text in texts]
    return store.get(f"text {encoder}", keys, lambda new: _encode([texts[i] for i in new], encoder))

"""Names of pretrained models on the Hugging Face hub."""

from pathlib import Path


def newest_revision(repository: str) -> str:
    """The commit that the hub, or else the local cache, has as the newest. OSError if neither knows it."""
    from huggingface_hub import hf_hub_download

    # The cache keeps each file in a folder that is named for its commit.
    return Path(hf_hub_download(repository, "config.json")).parent.name

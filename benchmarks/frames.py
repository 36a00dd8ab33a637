"""Encoding each frame once against encoding every window's frames, at 5 steps, on simulated frames.

    ./run python benchmarks/frames.py [--width 640 --height 480]

Both read the same files and use the same encoder. The cache starts empty, so its hashing and writing count.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from roadstate.data.reading import read
from roadstate.data.simulators import winter
from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.frames.encoding import Encoding, Shot
from roadstate.features.frames.modality import Frames
from roadstate.features.frames.windows import window_frames
from roadstate.models.registry import model_settings

BATCH = 64


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("--height", type=int, default=96)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        winter.write(folder / "data", sites=2, days=3, size=(arguments.width, arguments.height))
        data, settings = read(folder / "data"), model_settings("mmtransformer", "surface", {"window": 5})
        # Fitting on a few samples also loads the encoder, which neither side should pay for.
        frames = Frames.fit(data, lambda _: {}, np.arange(8), settings, EmbeddingCache((folder / "warm",)))
        assert frames is not None
        encoding = Encoding(frames.encoder, frames.size, frames.bfloat16)
        batches = np.array_split(np.arange(16, data.state.size), data.state.size // BATCH)

        def per_window() -> None:
            for index in batches:
                numbers = window_frames(data, index, settings.window)
                encoding.encode([Shot(data.frame_paths[n], None) for n in numbers[numbers >= 0]])

        def cached() -> None:
            inputs = frames.attach(data, lambda _: {}, EmbeddingCache((folder / "cache",)))
            for index in batches:
                inputs(index)

        slow, cold, warm = map(cpu_seconds, (per_window, cached, cached))
    print(f"{sum(map(len, batches))} windows of {settings.window} steps, encoded at {frames.size}, one thread")
    for name, seconds in (("per window", slow), ("each frame once", cold), ("from the cache", warm)):
        print(f"{name:16}{seconds:8.2f} CPU s{slow / seconds:8.1f}×")


if __name__ == "__main__":
    main()

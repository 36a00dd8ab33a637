"""The context of a series: quantiles of its dyadic intervals, after QUANT (Dempster et al. 2024)."""

import numpy as np

BUDGET = 2048
"""About the most features for one case. Many channels leave fewer intervals to each."""


def _intervals(length: int, depth: int) -> list[tuple[int, int]]:
    """The whole, halves, quarters and so on, each level also shifted by half an interval."""
    found = []
    for level in range(min(depth, length.bit_length())):
        edges = np.linspace(0, length, 2 ** (level + 1) + 1).astype(int)
        found += list(zip(edges[:-2].tolist(), edges[2:].tolist(), strict=True))
    return list(dict.fromkeys((start, stop) for start, stop in found if stop > start))


def _quantiles(part: np.ndarray, most: int) -> np.ndarray:
    """[N, C, l] -> [N, C, q]. Every second one is taken from the mean, which sets shape apart from level."""
    length = part.shape[-1]
    count = min(1 + (length - 1) // 4, most)
    if count == 1:
        return part.mean(axis=-1, keepdims=True)
    picked = np.sort(part, axis=-1)[..., np.linspace(0, length - 1, count).round().astype(int)]
    picked[..., 1::2] -= part.mean(axis=-1, keepdims=True)
    return picked


def interval_features(values: np.ndarray) -> np.ndarray:
    """[N, C, L] -> [N, F], from the series, its shape, its differences and its spectrum."""
    count, channels, _ = values.shape
    centred = values - values.mean(axis=-1, keepdims=True)
    shape = centred / (centred.std(axis=-1, keepdims=True) + 1e-3)
    views = [values, shape, np.diff(values, axis=-1), np.abs(np.fft.rfft(centred, axis=-1, norm="ortho"))]
    allowance = BUDGET // (channels * len(views))
    depth, most = int(np.clip(np.log2(allowance + 1) - 3, 1, 6)), int(np.clip(allowance, 1, 7))
    parts = [
        _quantiles(view[..., start:stop], most) for view in views for start, stop in _intervals(view.shape[-1], depth)
    ]
    return np.concatenate(parts, axis=-1).reshape(count, -1).astype(np.float32)

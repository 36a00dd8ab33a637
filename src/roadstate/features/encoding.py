"""Soft label encoding of discrete inputs (Moroto et al. 2024, section 3.1.2)."""

import numpy as np


def soft_label_encode(codes: np.ndarray, size: int, soft: float) -> np.ndarray:
    """[...] -> [..., size]: one-hot with `soft` for 0. A missing or unseen value, -1, is `soft` throughout."""
    return np.where(codes[..., None] == np.arange(size), np.float32(1), np.float32(soft))

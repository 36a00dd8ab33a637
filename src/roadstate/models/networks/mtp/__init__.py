"""MTP (Xiang et al. 2026): a series as numbers, as an image and as text, fused in the spectrum."""

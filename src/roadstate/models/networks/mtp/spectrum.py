"""Spectrum compression and cross-modal gating of tokens [N, B, d], after FSRU. F = N // 2 + 1 bins."""

import math

import torch
from torch import Tensor, nn

from roadstate.models.networks.mtp.fourier import Fourier


def fir_bank(bands: int, taps: int) -> Tensor:
    """[bands, taps]: band-pass filters that tile the spectrum, each an ideal response times a Hamming window."""
    step = torch.arange(taps, dtype=torch.float64)
    hamming = 0.54 - 0.46 * torch.cos(2 * math.pi * step / (taps - 1))
    cutoffs = torch.linspace(0, 1, bands + 1, dtype=torch.float64)[:, None]
    low_passes = cutoffs * torch.sinc(cutoffs * (step - (taps - 1) / 2))
    return low_passes.diff(dim=0) * hamming


def band_responses(bank: Tensor, tokens: int) -> Tensor:
    """[F, bands]: each filter's gain at each bin."""
    frequency = torch.fft.rfftfreq(tokens, dtype=torch.float64)[:, None]
    waves = torch.exp(-2j * math.pi * frequency * torch.arange(bank.shape[1]))
    return (waves @ bank.T.to(waves.dtype)).abs().float()


class SpectrumBlock(nn.Module):
    """One modality's way through the spectrum. With no bands, the power spectrum passes unfiltered."""

    responses: Tensor

    def __init__(self, tokens: int, width: int, bands: int, taps: int, gates: bool) -> None:
        super().__init__()
        self.fourier = Fourier(tokens)
        self.register_buffer("responses", band_responses(fir_bank(max(bands, 1), taps), tokens), persistent=False)
        self.gains = nn.Parameter(torch.ones(bands, width)) if bands else None
        self.delta = nn.Parameter(torch.ones(self.fourier.bins, 1, width)) if gates else None
        self.norm = nn.LayerNorm(width)

    def compress(self, tokens: Tensor) -> Tensor:
        """X_spe = Σᵢ (1/c) |FFT(X)|² ⊙ rⁱ, with c the bin count and a learned gain on each band. [F, B, d]"""
        real, imaginary = self.fourier(tokens)
        weights = 1.0 if self.gains is None else (self.responses @ self.gains)[:, None]
        return torch.addcmul(real * real, imaginary, imaginary) * (weights / self.fourier.bins)

    def gate(self, spectrum: Tensor) -> Tensor:
        """X_pool = Average(X_spe ⊙ δ), over the bins: what this modality hands to the other. [B, d]"""
        assert self.delta is not None
        return (spectrum * self.delta).mean(dim=0)

    def forward(self, tokens: Tensor, spectrum: Tensor, gate: Tensor | None) -> Tensor:
        """LayerNorm(X + IFFT(X_spe ⊙ the other's X_pool)). The residual keeps the phase that power loses."""
        return self.norm(tokens + self.fourier.inverse_of_real(spectrum if gate is None else spectrum * gate))

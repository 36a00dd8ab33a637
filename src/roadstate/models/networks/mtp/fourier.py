"""The orthonormal real Fourier transform along the first axis, as a matrix.

On the few steps or tokens that MTP has, one matrix product is far quicker than an FFT and complex arithmetic.
"""

import torch
from torch import Tensor, nn


class Fourier(nn.Module):
    """For n steps and F = n // 2 + 1 bins. A spectrum is [2, F, ...]: its real part, then its imaginary part."""

    analysis: Tensor
    synthesis: Tensor

    def __init__(self, steps: int) -> None:
        super().__init__()
        self.bins = steps // 2 + 1
        waves = torch.fft.rfft(torch.eye(steps, dtype=torch.float64), dim=0, norm="ortho")
        unit = torch.eye(self.bins, dtype=torch.complex128)
        back = torch.fft.irfft(torch.cat([unit, 1j * unit], dim=1), n=steps, dim=0, norm="ortho")
        self.register_buffer("analysis", torch.cat([waves.real, waves.imag]).float(), persistent=False)
        self.register_buffer("synthesis", back.float(), persistent=False)

    def forward(self, signal: Tensor) -> Tensor:
        """[n, ...] -> [2, F, ...]"""
        return (self.analysis @ signal.flatten(1)).view(2, self.bins, *signal.shape[1:])

    def inverse_of_real(self, spectrum: Tensor) -> Tensor:
        """[F, ...] -> [n, ...], for a spectrum with no imaginary part."""
        return (self.synthesis[:, : self.bins] @ spectrum.flatten(1)).view(-1, *spectrum.shape[1:])

"""The series branch: an MLP on the complex spectrum (Eq. 1-6), after FreTS. m is the length of ψ."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.models.networks.mtp.fourier import Fourier

READOUT = 16
"""The most features of each step that reach the readout."""


class ComplexLinear(nn.Module):
    """Eq. 5: Z = ReLU(Re·Wi − Im·Wj + Bi) + j ReLU(Re·Wj + Im·Wi + Bj). The paper prints the last + as −."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.real = nn.Parameter(torch.randn(width, width) / width**0.5)
        self.imaginary = nn.Parameter(torch.randn(width, width) / width**0.5)
        self.bias = nn.Parameter(torch.randn(2 * width) * 0.1)

    def matrix(self) -> Tensor:
        """[2m, 2m]: the complex product, for a row that holds the real part and then the imaginary."""
        return torch.cat([torch.cat([self.real, self.imaginary], 1), torch.cat([-self.imaginary, self.real], 1)])

    def forward(self, spectrum: Tensor, embedding: Tensor | None = None) -> Tensor:
        """[..., 2m] -> [..., 2m]; or [..., 2] -> [..., 2m], given the `embedding` [2, 2m] that comes first."""
        matrix = self.matrix() if embedding is None else embedding @ self.matrix()
        return F.linear(spectrum, matrix.T, self.bias).relu_()


class FrequencyMLP(nn.Module):
    """D = X ψ (Eq. 1), FFT (Eq. 2), complex layers (Eq. 3-5), inverse FFT (Eq. 6), and a linear readout.

    The FFT commutes with ψ, and the inverse FFT is linear like the readout, so neither D is ever built.
    """

    def __init__(self, channels: int, steps: int, size: int, layers: int, width: int) -> None:
        super().__init__()
        self.psi = nn.Parameter(torch.randn(size))
        self.fourier = Fourier(steps)
        self.layers = nn.ModuleList(ComplexLinear(size) for _ in range(layers))
        kept = min(size, READOUT)
        self.narrow = nn.Linear(size, kept, bias=False) if kept < size else nn.Identity()
        self.readout = nn.Parameter(torch.randn(channels, steps, kept, width) / (3 * channels * steps * kept) ** 0.5)

    def forward(self, values: Tensor) -> Tensor:
        """[B, C, L] -> [B, width]"""
        bins = self.fourier.bins
        analysis = self.fourier.analysis.view(2, bins, -1).transpose(0, 1).flatten(0, 1)
        spectrum = (values @ analysis.T).unflatten(-1, (bins, 2))
        spectrum = self.layers[0](spectrum, torch.block_diag(self.psi, self.psi))
        for layer in self.layers[1:]:
            spectrum = layer(spectrum)
        spectrum = self.narrow(spectrum.unflatten(-1, (2, -1)))
        synthesis = self.fourier.synthesis.view(-1, 2, bins)
        if len(values) > self.readout.shape[-1]:
            return spectrum.flatten(1) @ torch.einsum("lpf,clmw->cfpmw", synthesis, self.readout).flatten(0, 3)
        return torch.einsum("lpf,bcfpm->bclm", synthesis, spectrum).flatten(1) @ self.readout.flatten(0, 2)

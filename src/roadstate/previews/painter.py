"""The painter: a small U-Net that restyles a frame for a class. B frames of h × w pixels, from 0 to 1.

The class scales and shifts every layer's features, and brings a style image where the camera has seen it. For each
pixel and colour the net emits a gain g, a weight w and an offset b, and draws (1 + g) · frame + w · style + b.
These are stretched over the frame at its own size, so nothing in the scene moves and its fine detail is kept.
"""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.previews.looks import brightness
from roadstate.settings import Settings

STRIDE = 16
"""The sides of what the net sees are multiples of this."""


class PainterSettings(Settings):
    """The painter's size and training."""

    width: int = Field(default=16, ge=4, le=128)
    """Channels of the finest layer."""
    pixels: int = Field(default=128 * 96, ge=32 * 32, le=512 * 384)
    """The net sees frames scaled down to about so many pixels."""
    steps: int = Field(default=3000, ge=1)
    batch: int = Field(default=8, ge=1)
    learning_rate: float = Field(default=3e-3, gt=0)
    max_frames: int = Field(default=3000, ge=10, le=50_000)
    """The most frames to learn from, shared evenly among cameras and classes."""
    seed: int = Field(default=0, ge=0)


class _Styled(nn.Module):
    """A convolution whose features the class scales and shifts."""

    def __init__(self, before: int, after: int, classes: int, stride: int = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(before, after, 3, stride, 1)
        self.style = nn.Embedding(classes, 2 * after)
        nn.init.kaiming_normal_(self.convolution.weight)
        nn.init.normal_(self.style.weight, std=0.2)

    def forward(self, features: Tensor, target: Tensor) -> Tensor:
        scale, shift = self.style(target)[..., None, None].chunk(2, dim=1)
        return F.leaky_relu(torch.addcmul(shift, self.convolution(features), 1 + scale), 0.1)


class Painter(nn.Module):
    """Redraws frames in the look of a class."""

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        widths = [width, 2 * width, 4 * width, 6 * width]
        self.down = nn.ModuleList(
            _Styled(before, after, classes, stride=2) for before, after in zip([9, *widths], widths, strict=False)
        )
        self.scene = nn.Linear(widths[-1], widths[-1])
        self.middle = _Styled(widths[-1], widths[-1], classes)
        self.up = nn.ModuleList(
            _Styled(after, before, classes) for before, after in zip(widths[-2::-1], widths[:0:-1], strict=True)
        )
        self.refine = nn.ModuleList(_Styled(size, size, classes) for size in widths[-2::-1])
        self.head = nn.Conv2d(width, 9 * 4, 3, padding=1)
        nn.init.zeros_(self.head.weight)

    def fields(self, frames: Tensor, target: Tensor, styles: Tensor) -> Tensor:
        """[B, 3, h, w], [B] and [B, 3, h, w] -> [B, 6, h, w]: g, then w · style + b."""
        count, _, height, width = frames.shape
        level = brightness(frames)  # So that night looks much like day.
        rows = torch.linspace(-1, 1, height, device=frames.device)[:, None].expand(count, 1, height, width)
        style_level = brightness(styles)
        levels = [(one.log() + 1).expand_as(rows) for one in (level, style_level)]
        features = torch.cat([frames / level - 1, styles / style_level - 1, *levels, rows], dim=1)
        features = features.contiguous(memory_format=torch.channels_last)
        skips = []
        for layer in self.down:
            skips.append(features := layer(features, target))
        features = self.middle(features + self.scene(features.mean(dim=(2, 3)))[..., None, None], target)
        for up, refine, skip in zip(self.up, self.refine, skips[-2::-1], strict=True):
            features = refine(F.interpolate(up(features, target), scale_factor=2.0) + skip, target)
        gain, weight, offset = F.pixel_shuffle(0.2 * self.head(features), 2).chunk(3, dim=1)
        # The style image displaces what it covers, so the net need not learn to balance the two.
        weight = weight * (styles.amax(dim=(1, 2, 3), keepdim=True) > 0)
        return torch.cat([gain - weight, weight * styles + offset * level], dim=1)

    def forward(self, frames: Tensor, target: Tensor, styles: Tensor, full: Tensor | None = None) -> Tensor:
        """[B, 3, h, w] restyled; or `full` [B, 3, H, W], the same frames at any other size."""
        fields = self.fields(frames, target, styles)
        if full is not None:
            frames, fields = full, F.interpolate(fields, full.shape[2:], mode="bicubic")
        gain, offset = fields.chunk(2, dim=1)
        return torch.addcmul(frames + offset, frames, gain)

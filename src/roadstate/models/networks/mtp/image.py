"""The image branch: a 64×64 picture generated from the series (Eq. 7), and its tokens."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.errors import RoadstateError
from roadstate.features.images import PLANES

SIZE = 64


def _resizer(steps: int) -> Tensor:
    """[steps, SIZE]: bilinear resizing along one axis."""
    return F.interpolate(torch.eye(steps)[None], SIZE, mode="linear")[0]


class ImageGenerator(nn.Module):
    """A convolution over time, two over variables × time, a bilinear resize and a min-max scaling."""

    across: Tensor
    down: Tensor

    def __init__(self, channels: int, steps: int, widths: tuple[int, int]) -> None:
        super().__init__()
        # With one variable, the outer rows of a 3×3 kernel would meet only padding.
        kernel, padding = ((3, 3), (1, 1)) if channels > 1 else ((1, 3), (0, 1))
        self.convolutions = nn.Sequential(
            nn.Conv2d(len(PLANES), widths[0], (1, 3), padding=(0, 1)),
            nn.Conv2d(widths[0], widths[1], kernel, padding=padding),
            nn.Tanh(),
            nn.Conv2d(widths[1], 3, kernel, padding=padding),
            nn.Tanh(),
        )
        self.register_buffer("across", _resizer(steps), persistent=False)
        self.register_buffer("down", _resizer(channels).T, persistent=False)

    def forward(self, planes: Tensor) -> Tensor:
        """[B, C, L, 4] -> [B, 3, 64, 64]. With one variable all rows are alike, and one stands for them."""
        count, channels = planes.shape[:2]
        if channels == 1:
            # The samples as the rows of one picture: no kernel spans rows, and it is much quicker.
            image = self.convolutions(planes.permute(1, 3, 0, 2)).permute(2, 1, 0, 3).contiguous() @ self.across
        else:
            image = self.down @ (self.convolutions(planes.permute(0, 3, 1, 2)) @ self.across)
        flat = image.view(count, -1)
        low, high = flat.amin(dim=1, keepdim=True), flat.amax(dim=1, keepdim=True)
        return ((flat - low) * (high - low + 1e-6).reciprocal()).view_as(image)


class PatchEncoder(nn.Module):
    """A linear embedding of each patch, plus a learned position."""

    def __init__(self, patch: int, width: int) -> None:
        super().__init__()
        self.patch, self.side = patch, SIZE // patch
        self.tokens = self.side**2
        self.embedding = nn.Conv2d(3, width, patch, stride=patch)
        self.positions = nn.Parameter(torch.randn(self.side, self.side, 1, width) * 0.1)

    def forward(self, image: Tensor) -> Tensor:
        """[B, 3, 64 or 1, 64] -> [tokens, B, width]. Rows that are alike meet the sum of the kernel's rows."""
        if image.shape[2] == 1:
            strips = image.view(len(image), 3, self.side, self.patch).permute(2, 0, 1, 3).flatten(2)
            patches = F.linear(strips, self.embedding.weight.sum(dim=2).flatten(1), self.embedding.bias)
        else:
            patches = self.embedding(image).permute(2, 3, 0, 1)
        return (patches + self.positions).flatten(0, 1)


class TimmEncoder(nn.Module):
    """Any timm backbone. It starts from its pretrained weights and is trained on."""

    mean: Tensor
    spread: Tensor

    def __init__(self, name: str, width: int) -> None:
        import timm

        super().__init__()
        self.name = name.removeprefix("timm/")
        if not timm.is_model(self.name):
            raise RoadstateError(f"Unknown image encoder {name!r}. Use patch, or a name from timm.list_models().")
        card: Any = timm.models.get_pretrained_cfg(self.name)
        self.options: dict[str, Any] = {"num_classes": 0} | ({"img_size": SIZE} if card.fixed_input_size else {})
        self.backbone: Any = timm.create_model(self.name, **self.options).eval()
        self.register_buffer("mean", torch.tensor(card.mean).view(3, 1, 1), persistent=False)
        self.register_buffer("spread", torch.tensor(card.std).view(3, 1, 1), persistent=False)
        with torch.no_grad():
            _, self.tokens, size = self._features(torch.zeros(1, 3, SIZE, SIZE)).shape
        self.projection = nn.Linear(size, width)

    def load_pretrained(self) -> None:
        """Download the backbone's weights."""
        import timm

        try:
            weights = timm.create_model(self.name, pretrained=True, **self.options).state_dict()
        except (OSError, RuntimeError) as error:
            raise RoadstateError(
                f"The image encoder {self.name} could not be downloaded. Check the connection to huggingface.co."
            ) from error
        self.backbone.load_state_dict(weights)

    def _features(self, image: Tensor) -> Tensor:
        features = self.backbone.forward_features((image - self.mean) / self.spread)
        if features.ndim == 4 and getattr(self.backbone, "output_fmt", "NCHW") == "NCHW":
            features = features.permute(0, 2, 3, 1)
        return features.flatten(1, -2)

    def forward(self, image: Tensor) -> Tensor:
        """[B, 3, 64 or 1, 64] -> [tokens, B, width]"""
        return self.projection(self._features(image.expand(-1, -1, SIZE, -1))).transpose(0, 1).contiguous()

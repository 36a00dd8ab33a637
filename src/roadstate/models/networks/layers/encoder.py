"""A transformer encoder with BatchNorm in place of LayerNorm (Zerveas et al. 2021). N tokens of width D."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.models.network import ModelSettings


class EncoderSettings(ModelSettings):
    """The size of a transformer encoder."""

    width: PositiveInt = 32
    heads: PositiveInt = 4
    layers: PositiveInt = 2
    feed_forward: PositiveInt = 128
    dropout: float = Field(default=0.1, ge=0, lt=1)

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width={self.width} must be a multiple of heads={self.heads}")
        return self


class BatchNormLayer(nn.Module):
    """Self-attention, then a feed-forward network, each with a residual and BatchNorm after it."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        width, hidden = settings.width, settings.feed_forward
        self.heads = settings.heads
        self.project = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))
        self.norms = nn.ModuleList([nn.BatchNorm1d(width), nn.BatchNorm1d(width)])
        self.dropout = nn.Dropout(settings.dropout)

    def attend(self, tokens: Tensor, bias: Tensor | None) -> Tensor:
        """[B, N, D] to the same. `bias` [B, N, N] is added to every head's scores."""
        query, key, value = self.project(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(query, key, value, None if bias is None else bias[:, None])
        return self.merge(mixed.transpose(1, 2).flatten(2))

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        rows = self.norms[0]((tokens + self.dropout(self.attend(tokens, bias))).flatten(0, 1))
        return self.norms[1](rows + self.dropout(self.feed_forward(rows))).view_as(tokens)


class BatchNormEncoder(nn.Module):
    """A stack of such layers, and the activation that precedes a head. [B, N, D] to the same."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.layers = nn.ModuleList(BatchNormLayer(settings) for _ in range(settings.layers))

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        for layer in self.layers:
            tokens = layer(tokens, bias)
        return F.gelu(tokens)

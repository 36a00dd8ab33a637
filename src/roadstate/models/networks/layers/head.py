"""The last layer of a classifier."""

from torch import Tensor, nn

from roadstate.models.network import Shape


class FlatHead(nn.Module):
    """One linear map from all of a sample's features [B, ...] to logits [B, H, K]."""

    def __init__(self, features: int, shape: Shape, dropout: float = 0.0, bias: bool = True) -> None:
        super().__init__()
        self.answers = (shape.horizons, shape.classes)
        self.dropout = nn.Dropout(dropout)
        self.linear = nn.Linear(features, shape.horizons * shape.classes, bias=bias)

    def forward(self, features: Tensor) -> Tensor:
        return self.linear(self.dropout(features.flatten(1))).unflatten(1, self.answers)

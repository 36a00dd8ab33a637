"""Our addition for short records: forecasts start from how often each class has led to each other."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

STAYS, CHANGES = 10.0, 1.0
"""Made-up counts that the record's own are added to. A class that it barely has is expected to last."""


class Transitions(nn.Module):
    """The class at t [B], or -1 -> log P(class at t + h | class at t) [B, H, K]. Training goes on from the counts.

    Were the table fixed, the network would have to learn to undo its steps at the class bounds.
    """

    def __init__(self, horizons: int, classes: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(classes + 1, horizons, classes))

    def fit(self, current: Tensor, labels: Tensor) -> None:
        """Count the training samples' classes [N] and labels [N, H]."""
        classes = self.table.shape[-1]
        before, after = (F.one_hot(codes + 1, classes + 1)[..., 1:].float() for codes in (current, labels))
        made_up = CHANGES + (STAYS - CHANGES) * torch.eye(classes, device=labels.device)[:, None]
        counts = torch.einsum("nc,nhk->chk", before, after) + made_up
        self.table.data = torch.cat([counts.sum(dim=0, keepdim=True), counts]).log().log_softmax(dim=-1)

    def forward(self, current: Tensor) -> Tensor:
        return F.embedding(current + 1, self.table.flatten(1)).unflatten(1, self.table.shape[1:])

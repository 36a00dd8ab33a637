"""Section 3.2, Eqs. 3 to 12: feature integration. B samples, T steps, d the width, h heads."""

import torch
from torch import Tensor, nn


class Projections(nn.Module):
    """One modality's W_q, W_k and W_v for all heads (Eqs. 3 to 6), and its W_o."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        """X [B, T, d] -> q, k and v, stacked as [3, B, h, T, d / h]."""
        return self.qkv(features).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """CA of Eqs. 7 to 9, [B, T, d], for the other modality's query and this one's key and value.

        Eq. 8 as printed leaves out the product with v, without which its shapes do not fit Eq. 7.
        """
        heads = nn.functional.scaled_dot_product_attention(query, key, value)
        return self.out(heads.transpose(1, 2).flatten(2))


class CrossAttention(nn.Module):
    """Each modality is corrected by what the other shows at any step."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.visual = Projections(width, heads)
        self.auxiliary = Projections(width, heads)

    def forward(self, visual: Tensor, auxiliary: Tensor) -> Tensor:
        """Eqs. 10 and 11: two of [B, T, d] -> X_int [B, T, 2 d]."""
        (q_vis, k_vis, v_vis), (q_aux, k_aux, v_aux) = self.visual(visual), self.auxiliary(auxiliary)
        visual = visual + self.auxiliary.attend(q_vis, k_aux, v_aux)
        auxiliary = auxiliary + self.visual.attend(q_aux, k_vis, v_vis)
        return torch.cat([visual, auxiliary], dim=-1)


class Concatenation(nn.Module):
    """Eq. 12, and all that is left to do where there is one modality."""

    def forward(self, *features: Tensor) -> Tensor:
        """M of [B, T, d] -> X_int [B, T, M d]."""
        return torch.cat(features, dim=-1)

"""The text branch's tokens: each sentence's frozen embedding, projected."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.models.network import Batch, Shape


class TextTokens(nn.Module):
    """clauses [B, slots] and any own_text [B, D] -> [tokens, B, width]"""

    clauses: Tensor

    def __init__(self, shape: Shape, width: int) -> None:
        super().__init__()
        self.register_buffer("clauses", torch.tensor(shape.tables["clauses"]), persistent=False)
        self.tokens = shape.inputs["clauses"][0] + ("own_text" in shape.inputs)
        self.projection = nn.Linear(self.clauses.shape[1], width)
        # The embeddings have unit length, so this gives tokens of about unit spread.
        nn.init.normal_(self.projection.weight)

    def forward(self, batch: Batch) -> Tensor:
        tokens = F.embedding(batch["clauses"].T, self.projection(self.clauses))
        return torch.cat([tokens, self.projection(batch["own_text"])[None]]) if "own_text" in batch else tokens

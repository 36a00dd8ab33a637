"""The contrastive losses, over the unit-length features [M, B, d] of M modalities."""

import torch
from torch import Tensor


def supervised_contrastive(features: Tensor, labels: Tensor, tau: float) -> Tensor:
    """L(SUP): within a modality, a sample is drawn to the others of its class (Khosla et al. 2020).

    The mean over the modalities and over the samples that have such a partner. Labels [B] of -1 have none.
    """
    itself = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    partners = ((labels[:, None] == labels) & (labels >= 0) & ~itself).float()
    log_shares = (features @ features.mT / tau).masked_fill(itself, -1e4).log_softmax(dim=-1)
    counts = partners.sum(dim=1, keepdim=True)
    return -(log_shares.mean(dim=0) * partners / counts.clamp_min(1)).sum() / (counts > 0).sum().clamp_min(1)


def cross_modal_contrastive(features: Tensor, tau: float) -> Tensor:
    """L(UNS): InfoNCE, in which a sample must find itself in each other modality. The mean over ordered pairs."""
    first, second = torch.triu_indices(len(features), len(features), offset=1)
    similarity = features[first] @ features[second].mT / tau
    rivals = (similarity.logsumexp(dim=1) + similarity.logsumexp(dim=2)) / 2
    return (rivals - similarity.diagonal(dim1=1, dim2=2)).mean()

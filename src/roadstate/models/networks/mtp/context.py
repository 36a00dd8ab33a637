"""Our addition to the series branch: an MLP over the window, its context and the site."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from roadstate.models.network import Batch, Shape
from roadstate.models.networks.mtp.settings import MTPSettings

NEW_SITE_SHARE = 0.03
"""So many training samples hide their site, which teaches the model to answer for a new one."""


class ContextEncoder(nn.Module):
    """values [B, C, L], context [B, F] and site [B] -> [B, width]"""

    def __init__(self, shape: Shape, window_size: int, settings: MTPSettings) -> None:
        super().__init__()
        self.sites = nn.Embedding(shape.sites + 1, settings.site_width) if shape.sites else None
        if self.sites:
            nn.init.normal_(self.sites.weight, std=0.1)
        size = window_size + shape.inputs["context"][0] + (settings.site_width if shape.sites else 0)
        layers: list[nn.Module] = [nn.Dropout(settings.context_dropout)]
        for sizes in pairwise([size, *[settings.context_width] * settings.context_layers]):
            layers += [nn.Linear(*sizes), nn.GELU()]
        self.layers = nn.Sequential(*layers, nn.Linear(settings.context_width, settings.width))

    def forward(self, values: Tensor, batch: Batch) -> Tensor:
        parts = [values.flatten(1), batch["context"]]
        if self.sites:
            site = batch["site"]
            if self.training:
                site = site * (torch.rand(len(site), device=site.device) > NEW_SITE_SHARE)
            parts.append(self.sites(site))
        return self.layers(torch.cat(parts, dim=1))

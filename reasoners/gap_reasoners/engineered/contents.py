"""Learned features of a glimpse's contents. Each module gives twice its width."""

import torch
from torch import Tensor, nn

from gap_reasoners.engineered.relations.base import GlimpseLayout
from gap_reasoners.interfaces import Tensors


class Sectors(nn.Module):
    """A summary of each direction of a polar glimpse. A pair also gets that of the direction between them."""

    def __init__(self, layout: GlimpseLayout, width: int, pair_width: int) -> None:
        super().__init__()
        self.sectors = nn.Linear(2 * (layout.shape[2] + 2), width)
        self.arcs = nn.Linear(3 * width, width)
        self.facing = nn.Linear(width // 2, pair_width, bias=False)
        nn.init.uniform_(self.facing.weight, -0.13, 0.13)  # as one layer over all of a pair's features would

    def forward(self, described: Tensors, pairs: Tensor) -> Tensor:
        """Return each glimpse's features (panel, glimpse, 2 × width), and add to `pairs` in place."""
        rays = described["rays"]
        sectors = self.sectors(rays.reshape(*rays.shape[:2], -1, self.sectors.in_features)).relu()
        arcs = self.arcs(torch.cat([sectors.roll(1, 2), sectors, sectors.roll(-1, 2)], -1)).relu()
        towards = described["sectors"][..., None].expand(-1, -1, -1, self.facing.in_features)
        pairs.addmm_(arcs.gather(2, towards).flatten(0, 2), self.facing.weight.T)
        return torch.cat([arcs.mean(2), arcs.amax(2)], -1)


class Patches(nn.Module):
    """A small CNN."""

    def __init__(self, layout: GlimpseLayout, width: int) -> None:
        super().__init__()
        self.cnn = nn.Sequential(
            nn.Conv2d(layout.shape[0], width, 3, 1, 1),
            nn.MaxPool2d(2, ceil_mode=True),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, width, 3, 1, 1),
            nn.MaxPool2d(2, ceil_mode=True),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, width, 3, 1, 1),
            nn.ReLU(inplace=True),
            nn.AdaptiveAvgPool2d(4),
            nn.Flatten(),
            nn.Dropout(0.3),
            nn.Linear(16 * width, 2 * width),
        )

    def forward(self, described: Tensors, pairs: Tensor) -> Tensor:
        """Return each glimpse's features (panel, glimpse, 2 × width). `pairs` is left as it is."""
        what = described["what"]
        images = what.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        features: Tensor = self.cnn(images).unflatten(0, what.shape[:2])
        return features

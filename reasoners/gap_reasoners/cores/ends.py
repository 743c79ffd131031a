"""How most stages take their features in, and sum their items up."""

import torch
from torch import Tensor, nn

from gap_reasoners.interfaces import CUE, Features, Related
from gap_reasoners.layers import masked_mean, resize


class Intake(nn.Module):
    """Nodes and pairs at a stage's own widths, with the cue added to each node."""

    def __init__(self, given: tuple[int, int], width: int, pair_width: int = 0) -> None:
        super().__init__()
        self.nodes, self.cue, self._pair_width = resize(given[0], width), resize(CUE, width), pair_width
        self.pairs = resize(given[1], pair_width) if given[1] and pair_width else None
        self.where = None if given[1] else nn.Linear(2, width)  # an encoder with pairs has told of it already

    def forward(self, features: Features) -> tuple[Tensor, Tensor]:
        """Return nodes (set, item, width) and pairs (set × item × item, width), zero if none are given."""
        nodes = self.nodes(features.nodes)
        if self.where:
            nodes = nodes + self.where(features.where)
        if features.cue is not None:
            nodes = nodes + self.cue(features.cue)[:, None]
        if self.pairs is None:
            return nodes, nodes.new_zeros(len(nodes) * nodes.shape[1] ** 2, self._pair_width)
        return nodes, self.pairs(features.pairs)


class Pooling(nn.Module):
    """A summary from the mean and the maximum of the items."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.summary = nn.LayerNorm(width), nn.Linear(2 * width, width)

    def forward(self, items: Tensor, mask: Tensor) -> Related:
        """Return the items (set, item, width) normalised, with each set's summary of those in `mask`."""
        items = self.norm(items)
        peak = items.masked_fill(~mask[..., None], -4).amax(1)
        return Related(items, self.summary(torch.cat([masked_mean(items, mask), peak], -1)).relu())

"""The engineered encoder: fixed relations, and a few learned features of a glimpse's contents."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gap_env.arrays import Array, Bools, Floats
from gap_env.errors import InputError, require_choice
from gap_reasoners.engineered.contents import Patches, Sectors
from gap_reasoners.engineered.relations import POLAR, SQUARE
from gap_reasoners.engineered.relations.base import GlimpseLayout, Glimpses
from gap_reasoners.interfaces import Encoder, Tensors
from gap_reasoners.layers import Residual


class RelationalEncoder(Encoder):
    """Projects the fixed `relations` to features of glimpses and pairs. See `architectures.Relations`."""

    packs = True

    def __init__(
        self,
        layout: GlimpseLayout,
        relations: Sequence[str],
        learned: int,
        width: int,
        pair_width: int,
        depth: int,
    ) -> None:
        super().__init__()
        known = POLAR if len(layout.radii) else SQUARE
        for name in relations:
            require_choice("relation for this sensor", name, known)
        if "geometry" not in relations:
            raise InputError("The relations must include geometry.")
        self._layout, self._relations = layout, [known[name](layout) for name in relations]
        self._nodes = np.cumsum([0, *(each.node_width for each in self._relations)]).tolist()
        self._pairs = np.cumsum([0, *(each.pair_width for each in self._relations)]).tolist()
        self.node_width, self.pair_width = width, pair_width
        self.contents = None
        if learned:
            self.contents = (
                Sectors(layout, learned, pair_width) if "sight" in relations else Patches(layout, learned)
            )
        self.nodes = nn.Linear(self._nodes[-1] + 2 * learned, width)
        self.pairs = nn.Linear(self._pairs[-1], pair_width)
        self.trunk = nn.Sequential(*(Residual(width) for _ in range(depth)))

    def describe(self, what: Floats, where: Floats, mask: Bools) -> dict[str, Array]:
        seen = Glimpses(self._layout, what, where, mask)
        nodes = np.empty((*mask.shape, self._nodes[-1]), np.float32)
        pairs = np.empty((*mask.shape, mask.shape[1], self._pairs[-1]), np.float32)
        for k, relation in enumerate(self._relations):
            relation.fill(seen, nodes[..., self._nodes[k] : self._nodes[k + 1]], pairs, self._pairs[k])
        described: dict[str, Array] = {"nodes": nodes, "pairs": pairs}
        if isinstance(self.contents, Patches):
            return described | {"what": 2 * np.sqrt(what)}  # the root lifts thin lines
        return described | seen.extras if self.contents else described

    def forward(self, described: Tensors, mask: Tensor) -> tuple[Tensor, Tensor]:
        nodes, pairs = described["nodes"], self.pairs(described["pairs"].flatten(0, 2))
        if self.contents:
            nodes = torch.cat([nodes, self.contents(described, pairs)], -1)
        return self.trunk(self.nodes(nodes)), pairs

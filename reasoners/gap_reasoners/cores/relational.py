"""The default stage: message passing on pairs."""

import torch
from torch import Tensor, nn

from gap_reasoners.cores.ends import Intake, Pooling
from gap_reasoners.interfaces import Features, Related, Stage
from gap_reasoners.layers import mlp


class RelationalStage(Stage):
    """It ignores the order of items, and takes any number of them."""

    def __init__(self, given: tuple[int, int], width: int, pair_width: int, layers: int) -> None:
        super().__init__()
        self.width = width
        self.intake, self.pooling = Intake(given, width, pair_width), Pooling(width)
        self.layers = nn.ModuleList(Layer(width, pair_width) for _ in range(layers))

    def forward(self, features: Features) -> Related:
        (nodes, pairs), mask = self.intake(features), features.mask
        # Most batches have no unused item, and masking pairs takes a good part of a CPU's time.
        used = None if mask.is_cpu and mask.all() else (mask[:, None] & mask[..., None])[..., None]
        counts = mask.sum(1).clamp(min=1)[:, None, None]
        messages = None
        for layer in self.layers:
            pairs = pairs if messages is None else pairs + messages
            nodes, messages = layer(nodes, pairs, used, counts)
        related: Related = self.pooling(nodes, mask)
        return related


class Layer(nn.Module):
    """A pair's message draws on its own state, on both its items, and on every path through a third."""

    def __init__(self, width: int, pair_width: int) -> None:
        super().__init__()
        paths = pair_width // 4
        self.norm = nn.LayerNorm(width)
        self.ends = nn.Linear(width, 2 * pair_width)
        self.own = nn.Linear(pair_width, pair_width, bias=False)
        self.legs = nn.Linear(pair_width, 2 * paths)
        self.triangles = nn.Linear(paths, pair_width, bias=False)
        self.update = mlp(width + 2 * pair_width, width, width)

    def forward(
        self, nodes: Tensor, pairs: Tensor, used: Tensor | None, counts: Tensor
    ) -> tuple[Tensor, Tensor]:
        normed = self.norm(nodes)
        start, end = self.ends(normed).chunk(2, -1)
        shape = (*nodes.shape[:2], nodes.shape[1], -1)
        legs = self.legs(pairs).relu_().view(shape)
        if used is not None:
            legs = legs * used
        first, second = (leg.permute(0, 3, 1, 2).contiguous() for leg in legs.chunk(2, -1))
        paths = (first @ second / counts[..., None]).permute(0, 2, 3, 1).flatten(0, 2)
        messages = self.own(pairs).addmm_(paths, self.triangles.weight.T).view(shape) + start[:, :, None]
        messages = messages.add_(end[:, None]).relu_()
        if used is not None:
            messages = messages * used
        heard = torch.cat([normed, messages.sum(2) / counts, messages.amax(2)], -1)
        return nodes + self.update(heard), messages.flatten(0, 2)

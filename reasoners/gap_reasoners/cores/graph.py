"""The graph block of "Take A Step Back", on continuous features or on discrete symbols."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gap_reasoners.cores.ends import Intake, Pooling
from gap_reasoners.interfaces import Features, Related, Stage
from gap_reasoners.layers import masked_mean, mlp


class Graph(Stage):
    """Each ordered pair sends a message. A node hears the mean of its own messages, and of all."""

    def __init__(self, given: tuple[int, int], width: int, pair_width: int, symbols: int = 0) -> None:
        """With `symbols`, nodes and pairs first become that many discrete variables each."""
        super().__init__()
        self.width = width
        self.intake, self.pooling = Intake(given, width, pair_width), Pooling(width)
        self.node_symbols, self.pair_symbols = (
            Symbols(size, symbols) if symbols else nn.Identity() for size in (width, pair_width)
        )
        self.ends, self.pair = nn.Linear(width, 2 * width), nn.Linear(pair_width, width, bias=False)
        self.update = mlp(3 * width, 2 * width, width)

    def forward(self, features: Features) -> Related:
        (nodes, pairs), mask = self.intake(features), features.mask
        nodes, pairs = self.node_symbols(nodes), self.pair_symbols(pairs)
        start, end = self.ends(nodes).chunk(2, -1)
        messages = self.pair(pairs).view(*mask.shape, -1, self.width) + start[:, :, None] + end[:, None]
        heard = masked_mean(messages.relu().flatten(0, 1), mask.repeat_interleave(mask.shape[1], 0))
        heard = heard.view_as(nodes)
        overall = masked_mean(heard, mask)[:, None].expand_as(nodes)
        related: Related = self.pooling(nodes + self.update(torch.cat([nodes, heard, overall], -1)), mask)
        return related


class Symbols(nn.Module):
    """A vector as a few variables with eight values each. Only their values pass, in training too."""

    VALUES = 8

    def __init__(self, width: int, variables: int) -> None:
        super().__init__()
        self.choose = nn.Linear(width, variables * self.VALUES)
        self.meanings = nn.Linear(variables * self.VALUES, width)

    def forward(self, values: Tensor) -> Tensor:
        """Replace each vector (..., width) by the embedding of its symbols, which are sampled in training."""
        logits = 4 * self.choose(values).unflatten(-1, (-1, self.VALUES))
        if self.training:
            chosen = functional.gumbel_softmax(logits, hard=True)
        else:
            chosen = torch.zeros_like(logits).scatter_(-1, logits.argmax(-1, keepdim=True), 1)
        meanings: Tensor = self.meanings(chosen.flatten(-2))
        return meanings

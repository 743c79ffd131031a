"""The relational core's stage across the panels of a matrix."""

import torch
from torch import Tensor, nn

from gap_reasoners.interfaces import Features, Related, Stage
from gap_reasoners.layers import mlp

_ATTRIBUTES, _TAPS, _MIXED = 96, 6, 64


class Analogy(Stage):
    """What stays the same over the complete rows should hold in the last one too.

    Every row, with each candidate ending the last, gets learned statistics: weighted sums of one attribute
    along the row, with the same weights for all attributes, and a network's view of the whole row.
    """

    def __init__(self, given: int, width: int, columns: int) -> None:
        super().__init__()
        self.width, self._columns = width, columns
        self.attributes = nn.Linear(given, _ATTRIBUTES)
        self.taps = nn.Parameter(torch.randn(columns, _TAPS))
        self.mixed = mlp(columns * given, 2 * width, _MIXED)
        self.evidence = nn.Linear(_ATTRIBUTES * _TAPS + _MIXED, width)

    def forward(self, features: Features) -> Related:
        panels, columns = features.nodes, self._columns
        complete, context = columns * (columns - 1), columns**2 - 1
        candidates = panels[:, context:, None]
        begun = panels[:, None, complete:context].expand(-1, candidates.shape[1], -1, -1)
        rows = torch.cat(
            [panels[:, :complete].unflatten(1, (-1, columns)), torch.cat([begun, candidates], 2)], 1
        )
        sums = self.attributes(rows).mT @ self.taps
        statistics = torch.cat([sums.flatten(2), self.mixed(rows.flatten(2))], -1)
        given, last = statistics[:, : columns - 1], statistics[:, columns - 1 :]
        steady = _near(given[:, 1:] - given[:, :-1]).mean(1, keepdim=True)
        judged = self.evidence(4 * steady * _near(last[:, :, None] - given[:, None]).mean(2))
        items = torch.cat([judged.new_zeros(len(panels), context, self.width), judged], 1)
        return Related(items, judged.mean(1))


def _near(differences: Tensor) -> Tensor:
    return (1 + 4 * differences.square()).reciprocal()

"""Stages that see no pairs, for comparison."""

from torch import nn
from torch.nn import functional

from gap_reasoners.cores.ends import Intake, Pooling
from gap_reasoners.interfaces import Features, Related, Stage
from gap_reasoners.layers import masked_mean, mlp


class Mean(Stage):
    """Averages the items into the summary. It has no weights, and leaves everything to the encoder."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, features: Features) -> Related:
        return Related(features.nodes, masked_mean(features.nodes, features.mask))


class Mlp(Stage):
    """Residual ReLU networks on all the items side by side, of which there are at most `most`."""

    def __init__(self, given: tuple[int, int], width: int, layers: int, most: int) -> None:
        super().__init__()
        self.width, self._most = width, most
        self.intake, self.pooling = Intake(given, width), Pooling(width)
        self.layers = nn.ModuleList(mlp(most * width, 2 * width, most * width) for _ in range(layers))

    def forward(self, features: Features) -> Related:
        nodes, used = self.intake(features)[0], features.mask[..., None]
        count = nodes.shape[1]
        for layer in self.layers:
            row = functional.pad(nodes * used, (0, 0, 0, self._most - count)).flatten(1)
            nodes = nodes + layer(row).unflatten(1, (self._most, -1))[:, :count]
        related: Related = self.pooling(nodes, features.mask)
        return related


class Cnn(Stage):
    """Residual convolutions along the sequence, each three times as wide-spread as the last."""

    def __init__(self, given: tuple[int, int], width: int, layers: int) -> None:
        super().__init__()
        self.width = width
        self.intake, self.pooling = Intake(given, width), Pooling(width)
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Conv1d(width, width, 3, 1, 3**k, 3**k), nn.ReLU(), nn.Conv1d(width, width, 1))
            for k in range(layers)
        )

    def forward(self, features: Features) -> Related:
        nodes = self.intake(features)[0].mT
        for layer in self.layers:
            nodes = nodes + layer(nodes * features.mask[:, None])
        related: Related = self.pooling(nodes.mT, features.mask)
        return related

"""A CNN on each glimpse, trained from scratch, for images that are not sets of objects."""

from typing import Any

import torch
from torch import Tensor, nn

from gap_env.arrays import Array, Bools, Floats
from gap_reasoners.devices import fast_precision, padded_batch
from gap_reasoners.encoders import geometry
from gap_reasoners.interfaces import Encoder, Tensors
from gap_reasoners.layers import Residual


class Convolution(nn.Linear):
    """A 3×3 convolution whose weight is a matrix, so that Muon trains it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(9 * inputs, outputs)
        nn.init.kaiming_normal_(self.weight)

    def forward(self, input: Tensor) -> Tensor:
        weight: Any = self.weight.view(self.out_features, 3, 3, -1).permute(0, 3, 1, 2)
        return nn.functional.conv2d(input, weight, self.bias, padding=1)


class ConvolutionalEncoder(Encoder):
    """The scales of a glimpse are its channels. Pairs get the geometry between their fixations."""

    packs = True

    def __init__(
        self, shape: tuple[int, int, int], channels: int, width: int, pair_width: int, depth: int
    ) -> None:
        super().__init__()
        self.node_width, self.pair_width = width, pair_width
        self.cnn = nn.Sequential(
            Convolution(shape[0], channels),
            nn.MaxPool2d(2, ceil_mode=True),
            nn.ReLU(inplace=True),
            Convolution(channels, 2 * channels),
            nn.ReLU(inplace=True),
            Convolution(2 * channels, 2 * channels),
            nn.MaxPool2d(2, ceil_mode=True),
            nn.ReLU(inplace=True),
        )
        self.nodes = nn.Linear(2 * channels * -(-shape[1] // 4) * -(-shape[2] // 4), width)
        self.pairs = nn.Linear(geometry.PAIR_WIDTH, pair_width)
        self.trunk = nn.Sequential(*(Residual(width) for _ in range(depth)))

    def describe(self, what: Floats, where: Floats, mask: Bools) -> dict[str, Array]:
        return {"what": what, "pairs": geometry.pairs_of(where)}

    def forward(self, described: Tensors, mask: Tensor) -> tuple[Tensor, Tensor]:
        images = described["what"].flatten(0, 1)
        padded = padded_batch(images)
        with fast_precision(images.device):
            maps = self.cnn(2 * padded.contiguous(memory_format=torch.channels_last))
            nodes = self.nodes(maps.permute(0, 2, 3, 1).flatten(1))
        nodes = nodes[: len(images)].float().unflatten(0, mask.shape)
        return self.trunk(nodes), self.pairs(described["pairs"].flatten(0, 2))

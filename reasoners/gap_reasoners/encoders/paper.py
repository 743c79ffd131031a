"""The paper's glimpse encoder."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gap_env.arrays import Array, Bools, Floats
from gap_env.errors import InputError
from gap_reasoners.devices import BATCH_MULTIPLE, fast_precision, padded_batch
from gap_reasoners.interfaces import Encoder, Tensors

_MOST_DOUBLINGS = 2
_GREY, _CONTRAST = 0.4, 3


class PaperEncoder(Encoder):
    """An unpadded ReLU CNN that ends at 1×1: seven 3×3 layers for 15 pixels; four 5×5 and two 3×3 for 21.

    `architectures.PaperCnn` describes its settings.
    """

    def __init__(
        self,
        shape: tuple[int, int, int],
        width: int,
        grouped: bool,
        widening: bool,
        bfloat16: bool,
        centred: bool,
    ) -> None:
        super().__init__()
        channels, side, other = shape
        if side != other or side % 2 == 0:
            raise InputError(
                f"The paper's encoder needs square glimpses of odd size, not {side}×{other}. "
                "Use the sensor multi-scale, log-polar or crop."
            )
        large = 4 if side >= 21 else 0
        self.groups, self.node_width = channels if grouped else 1, width
        self.trains_in_bfloat16, self.centred = bfloat16, centred
        layers: list[nn.Module] = []
        for depth, size in enumerate([5] * large + [3] * (side // 2 - 2 * large)):
            if widening:
                self.node_width = width * 2 ** min(depth // 2, _MOST_DOUBLINGS)
            convolution = nn.Conv2d(channels, self.node_width * self.groups, size, groups=self.groups)
            # The default initialisation shrinks the signal at every layer, until none of it reaches the end.
            nn.init.kaiming_normal_(convolution.weight)
            layers += [convolution, nn.ReLU(inplace=True)]
            channels = convolution.out_channels
        cnn: Any = nn.Sequential(*layers)  # older releases of torch omit `memory_format` from their types
        self.cnn = cnn.to(memory_format=torch.channels_last)

    def describe(self, what: Floats, where: Floats, mask: Bools) -> dict[str, Array]:
        """Keep equal glimpses once. Many patches of a drawing are blank, and candidates have parts in common.

        Args:
            what: The glimpses, (panel, glimpse, channel, height, width).
            where: Unused.
            mask: Which of them are there, (panel, glimpse).

        Returns:
            The `distinct` glimpses, and for each of the given ones its `row` among them.
        """
        glimpses = what.reshape(-1, *what.shape[2:])
        rows: dict[bytes, int] = {}
        row = np.array([rows.setdefault(each.tobytes(), len(rows)) for each in glimpses])
        return {"distinct": glimpses[np.unique(row, return_index=True)[1]], "row": row.reshape(mask.shape)}

    def forward(self, described: Tensors, mask: Tensor) -> tuple[Tensor, None]:
        glimpses = padded_batch(described["distinct"])
        if self.centred:
            glimpses = (glimpses - _GREY) * _CONTRAST
        with fast_precision(glimpses.device, self.trains_in_bfloat16 and self.training):
            features = self._interleaved(glimpses) if glimpses.is_cpu else self.cnn(glimpses)
        features = features.float().reshape(-1, self.node_width, self.groups).sum(-1)
        return functional.embedding(described["row"], features), None

    def _interleaved(self, glimpses: Tensor) -> Tensor:
        """Compute what `cnn` does, on wide images that take their columns from several glimpses in turn.

        A CPU's convolutions work along rows, and are slow on rows as short as a glimpse's. A kernel that is
        dilated by the number of glimpses in an image meets the columns of one glimpse only.
        """
        maps: Tensor = glimpses.unflatten(0, (-1, BATCH_MULTIPLE))  # (image, glimpse, channel, row, column)
        maps = maps.permute(0, 3, 4, 1, 2).contiguous().flatten(2, 3).permute(0, 3, 1, 2)  # channels last
        for layer in self.cnn[::2]:
            maps = functional.conv2d(
                maps, layer.weight, layer.bias, dilation=(1, BATCH_MULTIPLE), groups=self.groups
            ).relu_()
        return maps[:, :, 0].mT  # (image, glimpse, feature)

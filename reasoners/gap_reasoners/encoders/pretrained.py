"""A frozen image model on each scale of a glimpse, and a few learned layers after it."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional

from gap_env.arrays import Array, Bools, Floats
from gap_reasoners import hub
from gap_reasoners.devices import fast_precision
from gap_reasoners.encoders import geometry
from gap_reasoners.interfaces import Encoder, Tensors
from gap_reasoners.layers import Residual

_SMALLEST, _AT_ONCE = 32, 16


class PretrainedEncoder(Encoder):
    """Embeds each scale of a glimpse with the frozen model `name`, and learns `width` features from that.

    `shape` is a glimpse's and `channels` the image's. `inverted` glimpses are turned back into positives.
    The other arguments are those of `architectures.Pretrained`.
    """

    packs = True

    def __init__(
        self,
        name: str,
        shape: tuple[int, int, int],
        channels: int,
        inverted: bool,
        width: int,
        side: int,
        dropout: float,
        pair_width: int,
        revision: str | None = None,
    ) -> None:
        super().__init__()
        self._backbone, self._channels, self._inverted = hub.backbone(name, revision), channels, inverted
        self.node_width, self._side, self._dropout = width, side, dropout
        size = self._embed(torch.zeros(1, *shape), torch.device("cpu")).shape[1]
        self.nodes = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, width))
        self.trunk = nn.Sequential(Residual(width))
        self.pair_width = pair_width
        self.pairs = nn.Linear(geometry.PAIR_WIDTH, pair_width) if pair_width else None

    def describe(self, what: Floats, where: Floats, mask: Bools) -> dict[str, Array]:
        device = next(self.parameters()).device
        parts = [self._embed(part, device) for part in torch.from_numpy(what).flatten(0, 1).split(_AT_ONCE)]
        embedded = torch.cat(parts).unflatten(0, mask.shape).numpy()
        return {"embedded": embedded, "pairs": geometry.pairs_of(where)}

    def forward(self, described: Tensors, mask: Tensor) -> tuple[Tensor, Tensor | None]:
        features = functional.dropout(self.nodes[0](described["embedded"]), self._dropout, self.training)
        pairs = self.pairs(described["pairs"].flatten(0, 2)) if self.pairs else None
        return self.trunk(self.nodes[1](features)), pairs

    @torch.no_grad()
    def _embed(self, glimpses: Tensor, device: torch.device) -> Tensor:
        backbone = self._backbone
        backbone.model.to(device)
        images = glimpses.to(device).reshape(-1, self._channels, *glimpses.shape[2:]).expand(-1, 3, -1, -1)
        size = backbone.side or self._side or max(*images.shape[2:], _SMALLEST)
        images = functional.interpolate(
            1 - images if self._inverted else images, size, mode="bilinear", antialias=True
        )
        mean, std = (images.new_tensor(values)[:, None, None] for values in (backbone.mean, backbone.std))
        images = ((images - mean) / std).contiguous(memory_format=torch.channels_last)
        with fast_precision(device) if self._side else nullcontext():
            return backbone.embed(images).float().reshape(len(glimpses), -1).cpu()

"""A ResNet-18, for glimpses as large as the image."""

from torch import Tensor, nn

from gap_env import InputError
from gap_reasoners import hub
from gap_reasoners.interfaces import Encoder, Tensors

BLOCKS = 8
_NAME, _WIDTH = "resnet18.a1_in1k", 64


class ResNetEncoder(Encoder):
    """The first blocks of timm's ResNet-18, averaged over each glimpse. It gives no features of pairs."""

    def __init__(self, channels: int, width: int, depth: int, pretrained: bool) -> None:
        """`width` is that of the first stage. The network is cut after `depth` blocks."""
        super().__init__()
        if depth > BLOCKS or (pretrained and width != _WIDTH):
            raise InputError(
                f"A ResNet-18 has at most {BLOCKS} blocks, and width {_WIDTH} if it is pretrained."
            )
        self._shape, self._pretrained = (channels, width, depth), pretrained
        self.stem, self.trunk = _resnet(channels, width, depth, False)
        self.node_width = width * 2 ** (max(depth - 1, 0) // 2)

    def begin(self) -> None:
        if self._pretrained:
            for own, trained in zip((self.stem, self.trunk), _resnet(*self._shape, True), strict=True):
                own.load_state_dict(trained.state_dict())

    def forward(self, described: Tensors, mask: Tensor) -> tuple[Tensor, None]:
        what = described["what"]
        nodes = what.new_zeros(*mask.shape, self.node_width)
        # Unused panels would skew the batch statistics.
        nodes[mask] = self.trunk(self.stem(what[mask])).mean((2, 3))
        return nodes, None


def _resnet(channels: int, width: int, depth: int, pretrained: bool) -> tuple[nn.Module, nn.Module]:
    with hub.loading(_NAME):
        import timm

        stages = tuple(width * 2**stage for stage in range(4))
        parts = dict(
            timm.create_model(_NAME, pretrained, in_chans=channels, channels=stages).named_children()
        )
    blocks = [block for stage in range(1, 5) for block in parts[f"layer{stage}"].children()]
    stem = nn.Sequential(*(parts[name] for name in ("conv1", "bn1", "act1", "maxpool")))
    return stem, nn.Sequential(*blocks[:depth])

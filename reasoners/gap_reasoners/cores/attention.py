"""The paper's two reasoners, which take contents and locations as two sequences.

They follow the authors' code. With `legacy`, they are as version 0.1.0 built them, for the runs it stored.
"""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gap_reasoners.devices import fast_precision
from gap_reasoners.interfaces import Features, Related, Stage
from gap_reasoners.layers import masked_mean, mlp

LOCATION_WIDTH = 64
Sequences = Literal["both", "contents", "locations"]


class Layers(NamedTuple):
    """How a stage's layers are built. `architectures.Abstractor` describes these settings."""

    depth: int
    heads: int
    head_width: int
    hidden: int
    dropout: float
    sharpness: float
    bfloat16: bool
    legacy: bool


def standardise(values: Tensor, mask: Tensor, epsilon: float = 1e-8) -> Tensor:
    """Return `values` (panel, glimpse, feature) with mean 0 and variance 1 over the glimpses in `mask`."""
    centred = values - masked_mean(values, mask)[:, None]
    return centred * (masked_mean(centred.square(), mask)[:, None] + epsilon).rsqrt()


class TemporalContextNorm(nn.Module):
    """Standardises over time, with a gain and a bias for each step. That fixes the number of glimpses."""

    def __init__(self, glimpses: int, width: int, legacy: bool) -> None:
        super().__init__()
        self.epsilon, gains = (1e-8, width) if legacy else (1e-5, 1)
        self.gain = nn.Parameter(torch.ones(glimpses, gains))
        self.bias = nn.Parameter(torch.zeros(glimpses, gains))

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        """Normalise `values` (panel, glimpse, feature) over the glimpses in `mask`, keeping their shape."""
        steps = mask.shape[1]
        return standardise(values, mask, self.epsilon) * self.gain[:steps] + self.bias[:steps]


class Streams(nn.Module):
    """Two normalised sequences: contents, and an embedding of locations.

    When `inputs` leaves one of them out, the other comes first, and learned symbols come second.
    """

    def __init__(
        self,
        content_width: int,
        glimpses: int,
        standard_locations: bool,
        standard_contents: bool,
        inputs: Sequences,
        layers: Layers,
    ) -> None:
        super().__init__()
        self.inputs, self.standard_locations = inputs, standard_locations
        self.first_width = LOCATION_WIDTH if inputs == "locations" else content_width
        self.locations = mlp(2, 32, LOCATION_WIDTH)
        self.what_norm = (
            TemporalContextNorm(glimpses, content_width, layers.legacy) if standard_contents else None
        )
        self.where_norm = TemporalContextNorm(glimpses, LOCATION_WIDTH, layers.legacy)
        self.symbols = None if inputs == "both" else nn.Parameter(torch.randn(glimpses, LOCATION_WIDTH))
        self.dropout = nn.Dropout(0.0 if layers.legacy else layers.dropout)

    def forward(self, features: Features) -> tuple[Tensor, Tensor]:
        """Return the two sequences, each (set, item, feature), with any cue added to the second."""
        what, _, where, mask, cue = features
        where = self.locations(standardise(where, mask) if self.standard_locations else where)
        first, second = self.what_norm(what, mask) if self.what_norm else what, self.where_norm(where, mask)
        if self.symbols is not None:
            first = second if self.inputs == "locations" else first
            second = self.symbols[: mask.shape[1]].expand_as(second)
        first, second = self.dropout(first), self.dropout(second)
        return first, second if cue is None else second + cue[:, None]


class Attention(nn.Module):
    """Pre-norm attention on a stream of this `width`.

    With a `content_width` it is relational: queries and keys come from the contents, and their weights start
    equal, so that it begins as similarity.
    """

    def __init__(self, width: int, layers: Layers, content_width: int = 0) -> None:
        super().__init__()
        self.heads, self.dropout, inner = layers.heads, layers.dropout, layers.heads * layers.head_width
        self.query, self.key = (nn.Linear(content_width or width, inner, bias=False) for _ in range(2))
        if content_width:
            self.query.weight.data *= layers.sharpness
            self.key.load_state_dict(self.query.state_dict())
            self.content_norm = nn.Identity() if layers.legacy else nn.LayerNorm(content_width)
        self.norm = nn.LayerNorm(width)
        self.value = nn.Linear(width, inner, bias=False)
        self.out = nn.Sequential(nn.Linear(inner, width), nn.Dropout(layers.dropout))

    def forward(self, stream: Tensor, mask: Tensor, contents: Tensor | None = None) -> Tensor:
        """Return what to add to `stream` (set, item, feature). Relational attention takes `contents` too."""
        values = self.norm(stream)
        keys = values if contents is None else self.content_norm(contents)
        query, key, value = (
            part.float().unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(keys), self.key(keys), self.value(values))
        )
        dropout = self.dropout if self.training else 0
        with fast_precision(stream.device, False):  # on short sequences, bfloat16 is the slower here
            mixed = functional.scaled_dot_product_attention(query, key, value, mask[:, None, None], dropout)
        result: Tensor = self.out(mixed.transpose(1, 2).flatten(2))
        return result


def feed_forward(width: int, layers: Layers) -> nn.Sequential:
    """Build a pre-norm feed-forward block, for a stream of this `width`, without the residual."""
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, layers.hidden),
        nn.GELU(),
        nn.Dropout(layers.dropout),
        nn.Linear(layers.hidden, width),
        nn.Dropout(layers.dropout),
    )


class Abstractor(Stage):
    """Contents decide who attends to whom, and only locations are passed along."""

    width = LOCATION_WIDTH

    def __init__(self, streams: Streams, layers: Layers) -> None:
        super().__init__()
        self.streams, self.trains_in_bfloat16 = streams, layers.bfloat16
        self.relational = nn.ModuleList(
            Attention(self.width, layers, streams.first_width) for _ in range(layers.depth)
        )
        self.plain = nn.ModuleList(Attention(self.width, layers) for _ in range(layers.depth))
        self.forwards = nn.ModuleList(feed_forward(self.width, layers) for _ in range(layers.depth))

    def forward(self, features: Features) -> Related:
        (what, stream), mask = self.streams(features), features.mask
        with fast_precision(stream.device, self.trains_in_bfloat16 and self.training):
            for relational, plain, forward in zip(self.relational, self.plain, self.forwards, strict=True):
                stream = stream + relational(stream, mask, what)
                stream = stream + forward(stream)
                stream = stream + plain(stream, mask)
                stream = stream + forward(stream)  # the same weights twice, as in the authors' code
        return Related(stream, masked_mean(stream, mask))


class Transformer(Stage):
    """Self-attention on each glimpse's content and location together, read from a class token."""

    width = 32

    def __init__(self, streams: Streams, layers: Layers) -> None:
        super().__init__()
        inner = streams.first_width + LOCATION_WIDTH
        self.streams, self.trains_in_bfloat16 = streams, layers.bfloat16
        self.token = nn.Parameter(torch.randn(1, 1, inner))
        self.attentions = nn.ModuleList(Attention(inner, layers) for _ in range(layers.depth))
        self.forwards = nn.ModuleList(feed_forward(inner, layers) for _ in range(layers.depth))
        activation = nn.ReLU if layers.legacy else nn.SiLU
        self.read_out = nn.Sequential(
            nn.LayerNorm(inner), mlp(inner, 64, self.width, activation), activation()
        )

    def forward(self, features: Features) -> Related:
        stream = torch.cat(self.streams(features), -1)
        stream = torch.cat([self.token.expand(len(stream), -1, -1), stream], 1)
        mask = functional.pad(features.mask, (1, 0), value=True)
        with fast_precision(stream.device, self.trains_in_bfloat16 and self.training):
            for attention, forward in zip(self.attentions, self.forwards, strict=True):
                stream = stream + attention(stream, mask)
                stream = stream + forward(stream)
        read = self.read_out(stream)
        return Related(read[:, 1:], read[:, 0])

"""The settings that build an encoder or a core, by name. Each is a frozen dataclass, which a run records."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from gap_env import InputError
from gap_env.perception.sensors import Sensor
from gap_reasoners.cores import attention, graph, language, plain
from gap_reasoners.cores.relational import RelationalStage
from gap_reasoners.encoders.convolutional import ConvolutionalEncoder
from gap_reasoners.encoders.objects.encoder import ObjectEncoder
from gap_reasoners.encoders.objects.features import RELATIONS
from gap_reasoners.encoders.objects.networks import LOCATOR_WIDTH
from gap_reasoners.encoders.objects.views import readable
from gap_reasoners.encoders.paper import PaperEncoder
from gap_reasoners.encoders.pretrained import PretrainedEncoder
from gap_reasoners.encoders.resnet import BLOCKS, ResNetEncoder
from gap_reasoners.engineered.encoder import RelationalEncoder
from gap_reasoners.engineered.relations.base import GlimpseLayout
from gap_reasoners.interfaces import Encoder, Stage


class EncoderSpec(Protocol):
    """The settings of an encoder: a frozen dataclass, which runs record under its `name` in `ENCODERS`."""

    name: ClassVar[str]

    def build(self, sensor: Sensor, channels: int) -> Encoder:
        """Make the encoder, for a new network or for one whose weights are about to be loaded.

        Args:
            sensor: What takes the glimpses.
            channels: Of the images.

        Returns:
            The encoder. One that cannot read this sensor raises `InputError`.
        """


class CoreSpec(Protocol):
    """The settings of a core: a frozen dataclass, which runs record under its `name` in `CORES`."""

    name: ClassVar[str]
    fixed_length: ClassVar[bool]
    """Whether it takes only the number of glimpses that it was trained with."""

    def build(self, given: tuple[int, int], most: int) -> Stage:
        """Make one untrained stage of the core, which relates the items of a set.

        Args:
            given: The widths of the items' features and of their pairs' features. The second may be 0.
            most: The most items in a set.

        Returns:
            The stage.
        """


@dataclass(frozen=True)
class Relations:
    """The engineered encoder, which computes fixed relations between glimpses.

    Args:
        relations: Their names, which must suit the sensor and include "geometry".
        learned: The width of the learned features of a glimpse's contents. With 0, only the fixed ones pass.
        width: Of each glimpse's features.
        pair_width: Of each pair's.
        depth: Residual blocks on each glimpse's features.
    """

    name: ClassVar[str] = "relations"
    relations: tuple[str, ...] = ("geometry", "likeness")
    learned: int = 0
    """Learned features of a glimpse's contents. With 0, only the fixed ones pass."""
    width: int = 64
    pair_width: int = 32
    depth: int = 1
    """Residual blocks on each glimpse's features."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "relations", tuple(self.relations))

    def build(self, sensor: Sensor, channels: int) -> Encoder:
        radii = np.array([] if sensor.radii is None else sensor.radii, np.float32)
        layout = GlimpseLayout(sensor.shape(channels), channels, radii)
        return RelationalEncoder(
            layout, self.relations, self.learned, self.width, self.pair_width, self.depth
        )


@dataclass(frozen=True)
class Objects(Relations):
    """The object encoder, whose items are the objects that glimpses show. Its sizes are those of `Relations`.

    Args:
        relations: The names of the relations between objects that pass to the core. By default all.
        learned: Learned features of an object's appearance. With 0, only its relations to others pass.
        locator_width: That of the pre-trained network that proposes objects. It must match its weights.
    """

    name: ClassVar[str] = "objects"
    relations: tuple[str, ...] = tuple(RELATIONS)
    learned: int = 24
    locator_width: int = LOCATOR_WIDTH

    def build(self, sensor: Sensor, channels: int) -> Encoder:
        if not readable(sensor):
            raise InputError(f"The object encoder cannot read the sensor {sensor}.")
        return ObjectEncoder(
            sensor, self.relations, self.learned, self.width, self.pair_width, self.depth, self.locator_width
        )


@dataclass(frozen=True)
class Convolutional:
    """A small CNN on each glimpse, trained from scratch, and the geometry between fixations.

    Args:
        channels: Of its first layer. The others have twice as many.
        width: Of a glimpse's state.
        pair_width: Of a pair's state.
        depth: Residual blocks on each glimpse's features.
    """

    name: ClassVar[str] = "convolutional"
    channels: int = 32
    width: int = 128
    pair_width: int = 16
    depth: int = 0

    def build(self, sensor: Sensor, channels: int) -> Encoder:
        return ConvolutionalEncoder(
            sensor.shape(channels), self.channels, self.width, self.pair_width, self.depth
        )


@dataclass(frozen=True)
class PaperCnn:
    """The CNN of "Mind the GAP", which takes square glimpses of odd size and gives no features of pairs.

    Args:
        channels: Of each layer, and so of a glimpse's features.
        grouped: Give each input channel, such as a scale, channels of its own.
        widening: Only the first two layers have `channels`. The next two have twice as many, and the rest
            four times. The early layers take most of the time, since their maps are the largest.
        bfloat16: Train in bfloat16 on a processor that has it. Answers keep single precision.
        centred: Centre the pixels on grey, and stretch them. A shaded scene has little contrast.
    """

    name: ClassVar[str] = "paper"
    channels: int = 16
    grouped: bool = False
    """Give each scale channels of its own."""
    widening: bool = False
    bfloat16: bool = False
    centred: bool = False

    def build(self, sensor: Sensor, channels: int) -> Encoder:
        shape = sensor.shape(channels)
        return PaperEncoder(shape, self.channels, self.grouped, self.widening, self.bfloat16, self.centred)


@dataclass(frozen=True)
class ResNet:
    """A ResNet-18 on each glimpse, meant for glimpses as large as the image.

    Args:
        width: The channels of its first stage.
        depth: How many of its eight blocks are kept.
        pretrained: Begin with ImageNet's weights, which needs the standard width of 64.
    """

    name: ClassVar[str] = "resnet"
    width: int = 64
    depth: int = BLOCKS
    pretrained: bool = False
    """Begin with ImageNet's weights, which needs the standard width."""

    def build(self, sensor: Sensor, channels: int) -> Encoder:
        return ResNetEncoder(sensor.shape(channels)[0], self.width, self.depth, self.pretrained)


@dataclass(frozen=True)
class Pretrained:
    """A frozen image model on each scale of a glimpse, and a few learned layers after it.

    Args:
        backbone: A model's name on the Hugging Face Hub, a folder, or "timm/NAME".
        inverted: Whether glimpses are negatives, which the model should see as a person would.
        width: Of each glimpse's features.
        side: The pixels to which each scale is resized for the model. With 0, the model's own size if it has
            one, and otherwise the glimpse's; the model then also runs at full precision.
        dropout: The share of the model's features that training leaves out.
        pair_width: Of each pair's features, which tell the geometry between its fixations. 0 gives none.
        revision: The model's commit on the Hub, or its folder's checksum. `None` is the current one.
    """

    name: ClassVar[str] = "pretrained"
    backbone: str = "timm/convnext_atto.d2_in1k"
    inverted: bool = False
    """Whether glimpses are negatives, which the model should see as a person would."""
    width: int = 64
    side: int = 0
    dropout: float = 0.0
    pair_width: int = 0
    revision: str | None = None

    def build(self, sensor: Sensor, channels: int) -> Encoder:
        shape = sensor.shape(channels)
        return PretrainedEncoder(
            self.backbone,
            shape,
            channels,
            self.inverted,
            self.width,
            self.side,
            self.dropout,
            self.pair_width,
            self.revision,
        )


@dataclass(frozen=True)
class Relational:
    """The default core, which works on items and their pairs. It takes any number of items, in any order.

    Args:
        width: Of each item's state.
        pair_width: Of each pair's.
        layers: In each stage.
    """

    name: ClassVar[str] = "relational"
    fixed_length: ClassVar[bool] = False
    width: int = 64
    pair_width: int = 32
    layers: int = 3

    def build(self, given: tuple[int, int], most: int) -> Stage:
        return RelationalStage(given, self.width, self.pair_width, self.layers)


@dataclass(frozen=True)
class Abstractor:
    """The Abstractor of "Mind the GAP": contents decide the attention, and only locations are passed on.

    Args:
        layers: Each has relational cross-attention and then self-attention.
        heads: Of each attention.
        hidden: The width inside the feed-forward networks.
        dropout: Its probability, on both input sequences, in attention and in those networks.
        standard_locations: Standardise locations over time before they are embedded.
        standard_contents: Standardise contents over time, as the paper does.
        inputs: "both", or only "contents" or "locations", for the paper's ablation.
        head_width: Of each head's queries, keys and values.
        sharpness: Multiplies the initial query and key weights of relational attention.
        bfloat16: Train in bfloat16 on a processor that has it. Answers keep single precision.
        legacy: Build it as version 0.1.0 did, which is set when one of its runs is loaded. Context
            normalisation then has a gain for each feature too and a smaller ε, contents are not
            layer-normalised, the input sequences have no dropout, and the Transformer reads out with ReLU.
    """

    name: ClassVar[str] = "abstractor"
    fixed_length: ClassVar[bool] = True
    stage: ClassVar[type[attention.Abstractor | attention.Transformer]] = attention.Abstractor
    layers: int = 2
    heads: int = 2
    hidden: int = 128
    dropout: float = 0.0
    standard_locations: bool = False
    standard_contents: bool = False
    """Standardise over time, as the paper does. That erases what a panel's only object is."""
    inputs: attention.Sequences = "both"
    head_width: int = 64
    sharpness: float = 1.0
    bfloat16: bool = False
    legacy: bool = False

    def build(self, given: tuple[int, int], most: int) -> Stage:
        sizes = self.layers, self.heads, self.head_width, self.hidden
        layers = attention.Layers(*sizes, self.dropout, self.sharpness, self.bfloat16, self.legacy)
        streams = attention.Streams(
            given[0], most, self.standard_locations, self.standard_contents, self.inputs, layers
        )
        return self.stage(streams, layers)


@dataclass(frozen=True)
class Transformer(Abstractor):
    """The Transformer of "Mind the GAP", on contents and locations together.

    Its fields are `Abstractor`'s.
    """

    name: ClassVar[str] = "transformer"
    stage: ClassVar[type[attention.Abstractor | attention.Transformer]] = attention.Transformer


@dataclass(frozen=True)
class Mlp:
    """A core of residual MLPs on all the items side by side. It ignores the features of pairs.

    Args:
        width: Of each item's state.
        layers: The number of MLPs.
    """

    name: ClassVar[str] = "mlp"
    fixed_length: ClassVar[bool] = True
    width: int = 64
    layers: int = 1

    def build(self, given: tuple[int, int], most: int) -> Stage:
        return plain.Mlp(given, self.width, self.layers, most)


@dataclass(frozen=True)
class Cnn:
    """A core of dilated convolutions along the sequence of items. It ignores the features of pairs.

    Args:
        width: Of each item's state.
        layers: The number of residual convolutions, each with three times the dilation of the last.
    """

    name: ClassVar[str] = "cnn"
    fixed_length: ClassVar[bool] = False
    width: int = 64
    layers: int = 3

    def build(self, given: tuple[int, int], most: int) -> Stage:
        return plain.Cnn(given, self.width, self.layers)


@dataclass(frozen=True)
class Graph:
    """The graph core of "Take A Step Back": one round of messages between all pairs of items.

    Args:
        width: Of each item's state.
        pair_width: Of each pair's.
        symbols: If not 0, each item and pair first becomes this many variables of eight values each.
    """

    name: ClassVar[str] = "graph"
    fixed_length: ClassVar[bool] = False
    width: int = 64
    pair_width: int = 32
    symbols: int = 0

    def build(self, given: tuple[int, int], most: int) -> Stage:
        return graph.Graph(given, self.width, self.pair_width, self.symbols)


@dataclass(frozen=True)
class Symbolic(Graph):
    """The `Graph` core on discrete symbols, by default eight for each item and pair."""

    name: ClassVar[str] = "symbolic"
    symbols: int = 8


@dataclass(frozen=True)
class Language:
    """A frozen language model as the core, with each item as one token.

    Args:
        language_model: The name or folder of a model with a single stack, such as GPT-2 or BERT.
        width: Of each item's state, before and after that model.
        revision: That model's, as for `Pretrained`.
    """

    name: ClassVar[str] = "language"
    fixed_length: ClassVar[bool] = False
    language_model: str = "distilbert/distilgpt2"
    width: int = 64
    revision: str | None = None

    def build(self, given: tuple[int, int], most: int) -> Stage:
        return language.Language(self.language_model, given, self.width, self.revision)


@dataclass(frozen=True)
class Mean:
    """A core without weights, which averages the items and so leaves everything to the encoder."""

    name: ClassVar[str] = "mean"
    fixed_length: ClassVar[bool] = True

    def build(self, given: tuple[int, int], most: int) -> Stage:
        return plain.Mean(given[0])


ENCODERS: dict[str, type[EncoderSpec]] = {
    "objects": Objects,
    "relations": Relations,
    "convolutional": Convolutional,
    "paper": PaperCnn,
    "resnet": ResNet,
    "pretrained": Pretrained,
}
CORES: dict[str, type[CoreSpec]] = {
    "relational": Relational,
    "abstractor": Abstractor,
    "transformer": Transformer,
    "mlp": Mlp,
    "cnn": Cnn,
    "graph": Graph,
    "symbolic": Symbolic,
    "language": Language,
    "mean": Mean,
}

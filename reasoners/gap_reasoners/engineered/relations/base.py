"""What a relation is given, and what it provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gap_env.arrays import Array, Bools, Floats
from gap_reasoners.encoders.geometry import PIXELS
from gap_reasoners.engineered.relations.rays import Rays, trace


@dataclass(frozen=True)
class GlimpseLayout:
    """The geometry of a sensor's glimpses, from which a relation is built.

    Args:
        shape: One glimpse's channels, height and width. For a polar one, the last two are angles and rings.
        channels: Of the image.
        radii: Of a polar glimpse's rings, in pixels. Empty for a square one.
    """

    shape: tuple[int, int, int]
    channels: int
    """Of the image. A glimpse has these for each of its scales."""
    radii: Floats
    """Of a polar glimpse's rings, in pixels. Empty for a square one."""

    @cached_property
    def widths(self) -> Floats:
        """The radial width of each ring of a polar glimpse, in pixels."""
        return np.asarray(np.gradient(self.radii))

    @cached_property
    def cells(self) -> Array:
        """Each sample's offset from the fixation, as x + iy."""
        return np.outer(np.exp(2j * np.pi * np.arange(self.shape[1]) / self.shape[1]), self.radii).ravel()


@dataclass
class Glimpses:
    """The glimpses of some panels, with the work that several relations share.

    Args:
        layout: Their geometry.
        what: Their contents, (panel, glimpse, channel, height, width).
        where: Their locations, (panel, glimpse, 2).
        mask: Which of them are real and not padding, (panel, glimpse).
        extras: What relations leave for the learned part of the encoder.
    """

    layout: GlimpseLayout
    what: Floats  # (panel, glimpse, channel, height, width)
    where: Floats
    mask: Bools
    extras: dict[str, Array] = field(default_factory=dict)
    """What relations leave for the learned part of the encoder."""

    @cached_property
    def pixels(self) -> Floats:
        """`where` in pixels from the image's middle, as if the image were 128 pixels wide."""
        return self.where * np.float32(PIXELS)

    @cached_property
    def ink(self) -> Floats:
        """The brightest channel of each polar sample, (panel, glimpse, angle, ring)."""
        return self.what[:, :, 0] if self.what.shape[2] == 1 else self.what.max(2)

    @cached_property
    def rays(self) -> Rays:
        """What lies along each ray of the polar glimpses. It is traced once for all relations."""
        return trace(np.ascontiguousarray(self.ink), self.layout.widths)


class Relation(ABC):
    """Fixed features of glimpses, and of pairs of them, for the engineered encoder.

    A subclass sets `node_width` and `pair_width`, its numbers of features of each kind, and implements
    `fill`.

    Args:
        layout: The geometry of the glimpses that it will be given.
    """

    node_width = 0
    pair_width = 0

    def __init__(self, layout: GlimpseLayout) -> None:
        self.layout = layout

    @abstractmethod
    def fill(self, seen: Glimpses, nodes: Floats, pairs: Floats, start: int) -> None:
        """Compute this relation's features, and write them in place.

        Args:
            seen: The glimpses of a batch of panels.
            nodes: Receives the features of each glimpse, (panel, glimpse, `node_width`).
            pairs: The features of all relations, (panel, i, j, feature). It comes whole, since kernels are
                slow on a slice of the last axis.
            start: The first of the `pair_width` features in `pairs` that this relation must write.
        """


def contrasts(traits: Floats) -> Floats:
    """Compare the traits of every two glimpses.

    Args:
        traits: (panel, glimpse, trait).

    Returns:
        2 × sqrt(absolute difference) − 1, as (panel, i, j, trait). The root makes small differences count.
    """
    return np.asarray(2 * np.sqrt(np.abs(traits[:, :, None] - traits[:, None])) - 1)

"""What every sensor provides."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from gap_env.arrays import Array, Floats, Image, Ints


class Box(NamedTuple):
    """The pixels left..right and top..bottom, ends included."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, x: float, y: float, side: int) -> "Box":
        """Return the square of `side` pixels around the pixel nearest to (x, y).

        It may pass the image's edge.
        """
        left, top = int(x + 0.5) - side // 2, int(y + 0.5) - side // 2
        return cls(left, top, left + side - 1, top + side - 1)


class Disc(NamedTuple):
    """A circle's centre and radius, in pixels."""

    x: float
    y: float
    radius: float


class Sensor(ABC):
    """Turns a location into a glimpse. It holds no state, and reads zero outside the image.

    A subclass is a frozen dataclass, so that a run can record its settings. It implements `shape`, `read`
    and `footprint`.
    """

    name: ClassVar[str]

    @property
    def radii(self) -> Array | None:
        """A polar sensor's radius for each column, in pixels. Rows are angles, clockwise from +x."""
        return None

    @abstractmethod
    def shape(self, channels: int) -> tuple[int, int, int]:
        """Give the shape of one glimpse.

        Args:
            channels: Of the images.

        Returns:
            Its channels, height and width.
        """

    def prepare(self, image: Image) -> Array:
        """Make the retina: the image in the form that `read` wants. It is made once for each panel.

        Args:
            image: uint8 (channel, height, width).

        Returns:
            An array (channel, row, column). By default the image itself.
        """
        return image

    def prepare_large(self, image: Image, stepped: bool) -> Array:
        """Make the retina of an image of which glimpses will cover little.

        Args:
            image: uint8 (channel, height, width).
            stepped: Whether the time of each glimpse matters, and not only that of the whole episode.

        Returns:
            A retina that gives the same glimpses as that of `prepare`.
        """
        return self.prepare(image)

    @abstractmethod
    def read(self, retinas: Array, sizes: Ints, panels: Ints, locations: Floats, out: Floats) -> None:
        """Take a batch of glimpses.

        Args:
            retinas: One for each panel, zero-padded to one shape.
            sizes: Each panel's true height and width.
            panels: For each glimpse, an index into `retinas`. A negative one asks for zeros.
            locations: For each glimpse, (x, y) in [−1, 1].
            out: Receives the glimpses, with values from 0 to 1. It may hold anything beforehand.
        """

    @abstractmethod
    def footprint(self, x: float, y: float) -> list[Box | Disc]:
        """Say which pixels a glimpse reads, for drawing.

        Args:
            x: The fixation's column, in pixels.
            y: Its row.

        Returns:
            A region for each scale.
        """

    def glimpse(self, image: Image, locations: Array) -> Floats:
        """Take glimpses of one image.

        Args:
            image: uint8 (channel, height, width).
            locations: (fixation, 2), as (x, y) in [−1, 1].

        Returns:
            The glimpses, (fixation, channel, height, width).
        """
        out = np.empty((len(locations), *self.shape(len(image))), np.float32)
        retinas = self.prepare(np.ascontiguousarray(image))[None]
        clipped = np.minimum(np.maximum(locations, -1, dtype=np.float32), 1, order="C")
        self.read(retinas, np.array([image.shape[1:]]), np.zeros(len(out), np.int64), clipped, out)
        return out

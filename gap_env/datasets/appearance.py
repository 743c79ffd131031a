"""The one path from a user's image to a panel: its channels, polarity, ground and size become a run's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import cv2
import numpy as np

from gap_env.arrays import Array, Image, Ints
from gap_env.datasets.base import Dataset, Ink
from gap_env.datasets.images import FULL_WHITE, LONGEST_SIDE, white_for, with_channels
from gap_env.errors import InputError, require_choice, require_count
from gap_env.perception.overview import resized

Ground = Literal["light", "dark", "any"]
"""What lies behind the objects. Photos have "any", and are never inverted."""

_RINGING = 0.3
"""The share of the ink's strength that compression may leave on the ground beside a line."""


@dataclass(frozen=True)
class Appearance:
    """How the images that a reasoner was trained on look."""

    channels: int
    ground: Ground
    side: int | None = None
    """The longer side to which an image of unusual size is scaled. With `None`, none is."""
    sides: tuple[int, int] = (1, LONGEST_SIDE)
    """The least and the greatest longer side that is usual."""
    level: int | None = None
    """The value of the ground once it is dark, if all images have the same."""
    white: int | None = None
    """The value of white in 16-bit images, if there were any."""
    ink: Ink = None

    @classmethod
    def of(cls, data: Dataset) -> "Appearance":
        """Return the appearance of a benchmark's images.

        If they have one size, new images are scaled to it.
        """
        side = max(data.shape[2:])
        ground: Ground = "light" if data.inverted else "any"
        level = 0 if data.ink else None
        return cls(data.shape[1], ground, None if data.ragged else side, (side, side), level, ink=data.ink)

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Appearance":
        """That of a user's own images, from the options that a run recorded.

        A run that recorded no `sides` takes two thirds to one and a half times its `side` as usual.
        """
        colour, ground, side, level, white = map(options.get, ("colour", "ground", "side", "level", "white"))
        require_choice("colour", colour, (True, False))
        require_choice("ground", ground, get_args(Ground))
        require_count("side", side, most=LONGEST_SIDE)
        for name, value, least, most in (("level", level, 0, 254), ("white", white, 1, FULL_WHITE)):
            if value is not None:
                require_count(name, value, least, most)
        side = options["side"]
        sides = options.get("sides") or (max(side * 2 // 3, 1), side * 3 // 2)
        if not isinstance(sides, list | tuple) or len(sides) != 2:
            raise InputError(f"sides must be the least and the greatest longer side, not {sides!r:.60}.")
        require_count("The least of sides", sides[0])
        require_count("The greatest of sides", sides[1], sides[0])
        return cls(3 if colour else 1, options["ground"], side, (sides[0], sides[1]), level, white)

    def sizes(self, sizes: Ints) -> Ints:
        """The heights and widths, (image, 2), that images of these sizes are given."""
        longer = sizes.max(1, keepdims=True)
        usual = (longer >= self.sides[0]) & (longer <= self.sides[1])
        if self.side is None or usual.all():
            return sizes
        return np.where(usual, sizes, np.rint(sizes * self.side / longer).clip(1).astype(np.int64))

    def white_of(self, brightest: int, origin: str) -> int:
        """Return the value of white for 16-bit images whose `brightest` value is in the file `origin`.

        If the run has a white of its own, a brighter value raises `InputError`.
        """
        if self.white is not None and brightest > self.white:
            raise InputError(
                f"{origin} has values up to {brightest:,}, but white is {self.white:,} in the 16-bit images "
                "of this run. Save it at their depth, or train with a greater --white."
            )
        return self.white or white_for(brightest) or FULL_WHITE

    def apply(self, image: Image, lossy: bool = False) -> Image:
        """The panel for an image. Unless the ground is "any" it is dark, as sensors read zero past the edge.

        `lossy` says that the image comes from a format such as JPEG.
        """
        image = with_channels(image, self.channels)
        own = self.ground if self.ground == "any" else ground_of(image)
        if (self.ground if own == "any" else own) == "light":
            image = ~image
        image = resized(image, *self.sizes(np.array([image.shape[1:]]))[0].tolist())
        if self.level is not None and own != "any":
            image = _levelled(image, self.level)
        if self.ink == "black":
            return _sharpened(image)
        return image * (image.max(0) > _RINGING * image.max()) if self.ink and lossy else image


def ground_of(image: Image) -> Ground:
    """Return "light" or "dark" if most of the border and of the whole image is so, and otherwise "any"."""
    down, across = _strides(image)
    lattice, border = image[:, ::down, ::across], _border(image)
    if (border.min(0) > 160).mean() > 0.75 and (lattice.min(0) > 160).mean() > 0.5:
        return "light"
    if (border.max(0) < 96).mean() > 0.75 and (lattice.max(0) < 96).mean() > 0.5:
        return "dark"
    return "any"


def ground_levels(image: Image) -> list[int]:
    """Each channel's median along the border."""
    border = np.sort(_border(image), 1)
    return list(border[:, border.shape[1] // 2].tolist())


def _strides(image: Image) -> list[int]:
    return [-(-side // 32) for side in image.shape[1:]]


def _border(image: Image) -> Array:
    """A sample of the outermost pixels, (channel, pixel)."""
    down, across = _strides(image)
    edges = [image[:, [0, -1], ::across], image[:, ::down, [0, -1]].swapaxes(1, 2)]
    return np.concatenate(edges, 2).reshape(len(image), -1)


def _levelled(image: Image, level: int) -> Image:
    """With the ground moved to `level`, and full ink left at 255."""
    found = ground_levels(image)
    if set(found) == {level}:
        return image
    return np.array([_mapped(plane, own, 255, level) for plane, own in zip(image, found, strict=True)])


def _sharpened(image: Image) -> Image:
    """With the strongest ink at 255, and without the faint marks that compression leaves."""
    strongest = float(image.max())
    if strongest < 32:  # there is no drawing, only noise
        return image
    return _mapped(image[0], _RINGING * strongest, (1 - _RINGING) * strongest, 0)[None]


def _mapped(plane: Array, low: float, high: float, level: int) -> Image:
    """Along the line that takes `low` to `level` and `high` to 255."""
    values = level + (np.arange(256) - low) * (255 - level) / max(high - low, 1)
    return np.asarray(cv2.LUT(plane, np.rint(values).clip(0, 255).astype(np.uint8)), np.uint8)

"""The random attributes and layouts that CVR's rules are made of. Lengths are fractions of the image."""

from collections.abc import Callable, Sequence
from colorsys import hsv_to_rgb
from typing import NamedTuple

import cv2
import numpy as np

from gap_env.datasets.cvr.geometry import SIDE, Colour, join, nest, scatter, stretch, trace
from gap_env.datasets.svrt import randomness
from gap_env.datasets.svrt.contours import SPAN, Points, random_contour

Range = tuple[float, float]

_PULL = 0.97
"""Touching objects come this much closer, so that they overlap a little."""


class Figure(NamedTuple):
    """One object of a scene. Its `size` and its `centre` (x + iy) are fractions of the image."""

    contour: Points
    """Around 0 and, unless it is turned, filling the unit square."""
    size: float
    colour: Colour
    outline: Points
    """Its pixels, relative to the centre's."""
    centre: complex = 0j

    def at(self, centre: complex) -> "Figure":
        """Return a copy at another centre."""
        return Figure(self.contour, self.size, self.colour, self.outline, centre)


Scene = list[Figure]


def figure(contour: Points, size: float, colour: Colour) -> Figure:
    """Build an object, not yet placed, by tracing a contour at `size`, a fraction of the image."""
    return Figure(contour, size, colour, trace(contour, size))


def mirrored(contour: Points) -> Points:
    """Return the contour with left and right swapped."""
    return -contour.conj()


class Sampler:
    """The draws of one puzzle. `shifted` asks for the distribution of `test_gen`."""

    def __init__(self, seed: int, shifted: bool) -> None:
        self._rng, self.shifted = randomness.seeded(seed, 0), shifted

    def uniform(self, low: float, high: float) -> float:
        """Draw a real number from [low, high)."""
        return randomness.uniform(self._rng, low, high)

    def below(self, count: int) -> int:
        """Draw a whole number from 0 to `count` − 1."""
        return int(self.uniform(0.0, float(count)))

    def coin(self) -> bool:
        """Draw true or false, with equal chances."""
        return randomness.coin(self._rng)

    def direction(self) -> complex:
        """Draw a point of the unit circle. Multiplying a contour by it turns the contour."""
        return randomness.direction(self._rng)

    def size(self, usual: Range, shifted: Range) -> float:
        """Draw a size from the range `usual`, or from `shifted` for `test_gen`."""
        return self.uniform(*(shifted if self.shifted else usual))

    def contour(self, hole: float = 0.05, step: float = 0.007) -> Points:
        """Draw a closed contour that fills the unit square.

        Before it is stretched to that, it keeps `hole` away from its middle, and its points are about `step`
        apart.
        """
        # SVRT's contours have a fixed step, so the ring is scaled instead.
        points, _ = random_contour(self._rng, (0.5 * SPAN / step, hole * SPAN / step))
        stretch(points)
        return points

    def container(self) -> Points:
        """A contour with room inside. The official ones are smooth or rough by label, and these by chance."""
        return self.contour(0.2, 0.07 if self.coin() else 0.01)

    def hue(self) -> float:
        """Draw a hue from [0, 1)."""
        return self.uniform(0.0, 1.0)

    def other_hue(self, hue: float) -> float:
        """Draw a hue that is at least 0.15 of the colour wheel away from `hue`."""
        return (hue + self.uniform(0.15, 0.85)) % 1

    def colour(self) -> Colour:
        """Draw an RGB colour of any hue. For `test_gen` it is less saturated."""
        if self.shifted:
            return hsv_to_rgb(self.hue(), self.uniform(0.0, 0.5), self.uniform(0.0, 0.8))
        return hsv_to_rgb(self.hue(), self.uniform(0.5, 1.0), self.uniform(0.0, 1.0))

    def shade(self) -> tuple[float, float]:
        """A saturation and a value at which hues can be told apart."""
        if self.shifted:
            return self.uniform(0.1, 0.5), self.uniform(0.4, 0.9)
        return self.uniform(0.5, 1.0), self.uniform(0.5, 1.0)

    def colour_of(self, hue: float) -> Colour:
        """Draw an RGB colour of this hue, in a random `shade`."""
        return hsv_to_rgb(hue, *self.shade())

    def centre(self, size: float) -> complex:
        """Draw a centre x + iy at which a square of side `size` lies within the image."""
        return randomness.point(self._rng, size / 2, 1 - size / 2)

    def scattered(self, figures: Sequence[Figure]) -> Scene:
        """Return the figures at random places, with their squares apart and within the image."""
        centres = scatter(self._rng, np.array([each.size for each in figures])).tolist()
        return [each.at(centre) for each, centre in zip(figures, centres, strict=True)]

    def in_order(self, first: Figure, second: Figure, axis: complex) -> Scene:
        """Place two figures so that the first ends before the second begins, along the axis 1 or 1j."""
        while True:
            a, b = self.scattered([first, second])
            gap = ((b.centre - a.centre) / axis).real
            if abs(gap) > (a.size + b.size) / 2:
                return [each.at(each.centre if gap > 0 else 1 + 1j - each.centre) for each in (a, b)]

    def nested(self, large: Points, small: Points, colour: Colour) -> Scene:
        """Place the contour `small` inside `large`, redrawing their sizes until it fits."""
        while True:
            outer = figure(large, self.size((0.25, 0.5), (0.3, 0.6)), colour)
            inner = figure(small, outer.size * self.uniform(0.25, 0.4), colour)
            wall = [outer.outline.view(np.float64).reshape(-1, 2).astype(np.int32) + SIDE // 2]
            interior = np.zeros((SIDE, SIDE), np.uint8)
            cv2.fillPoly(interior, wall, 1)
            cv2.polylines(interior, wall, True, 0)
            fits, offset = nest(self._rng, interior, inner.outline, (outer.size - inner.size) * SIDE / 2)
            if fits:
                centre = self.centre(outer.size)
                return [outer.at(centre), inner.at(centre + offset / SIDE)]

    def touching(self, first: Figure, second: Figure, direction: complex) -> Scene:
        """Return two figures at a random place, the second brought in from `direction` until they touch."""
        # From this far, even the squares' corners are clear of each other.
        start = direction * (first.size + second.size) * SIDE * 0.5**0.5
        offset = _PULL * join(first.outline, second.outline, start)
        offset = complex(round(offset.real), round(offset.imag)) / SIDE
        x, y = (
            self.uniform(
                max(first.size / 2, second.size / 2 - shift), 1 - max(first.size / 2, second.size / 2 + shift)
            )
            for shift in (offset.real, offset.imag)
        )
        return [first.at(complex(x, y)), second.at(complex(x, y) + offset)]


Rule = Callable[[Sampler], list[Scene]]
"""Draws three scenes that obey it, then the outlier."""
ODD = (False, False, False, True)
"""Whether each scene is the outlier."""

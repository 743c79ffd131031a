"""Kernels that turn contours into pixels and place them. A point is a complex number x + iy."""

import math

import numpy as np
from numpy.typing import NDArray

from gap_env.arrays import Image
from gap_env.datasets.svrt.contours import Points, squared_length
from gap_env.datasets.svrt.randomness import Rng, point
from gap_env.jit import kernel

SIDE = 128
Colour = tuple[float, float, float]
"""Red, green and blue, from 0 to 1."""


@kernel
def stretch(points: Points) -> None:
    """Make the bounding box the unit square around 0."""
    left = top = math.inf
    right = bottom = -math.inf
    for z in points:
        left = min(left, z.real)
        right = max(right, z.real)
        top = min(top, z.imag)
        bottom = max(bottom, z.imag)
    for i, z in enumerate(points):
        points[i] = complex((z.real - left) / (right - left) - 0.5, (z.imag - top) / (bottom - top) - 0.5)


@kernel
def trace(contour: Points, size: float) -> Points:
    """The chain of pixels along a contour, relative to its centre.

    Points are rounded towards the centre, which gives upright objects the odd widths of the official ones.
    """
    scale = size * SIDE
    room = 1
    for i in range(1, len(contour)):
        step = (contour[i] - contour[i - 1]) * scale
        room += 1 + int(max(abs(step.real), abs(step.imag)))
    pixels, count = np.empty(room, np.complex128), 0
    x, y = int(contour[0].real * scale), int(contour[0].imag * scale)
    for z in contour:
        dx, dy = int(z.real * scale) - x, int(z.imag * scale) - y
        steps = max(abs(dx), abs(dy))
        for k in range(1, steps):
            pixels[count] = complex(
                math.floor(x + dx * k / steps + 0.5), math.floor(y + dy * k / steps + 0.5)
            )
            count += 1
        x, y = x + dx, y + dy
        # A repeated pixel is written and then overwritten, since a branch here is unpredictable.
        pixels[count] = complex(x, y)
        count += steps > 0
    return pixels[:count]


@kernel
def paint(panel: Image, outline: Points, centre: complex, colour: Colour) -> None:
    """Draw an outline around `centre` on a panel, in the complement of `colour`, as panels are inverted."""
    left, top = math.floor(centre.real * SIDE), math.floor(centre.imag * SIDE)
    for channel in range(3):
        ink = 255 - int(255 * colour[channel])
        for z in outline:
            x, y = left + int(z.real), top + int(z.imag)
            if 0 <= x < SIDE and 0 <= y < SIDE:
                panel[channel, y, x] = ink


@kernel
def apart(offset: complex, sizes: float) -> bool:
    """Whether two squares whose sides sum to `sizes` do not overlap."""
    return max(abs(offset.real), abs(offset.imag)) > sizes / 2


@kernel
def scatter(rng: Rng, sizes: NDArray[np.float64]) -> Points:
    """Centres for squares that lie in the image and apart, uniform among all such layouts."""
    centres, count = np.empty(len(sizes), np.complex128), 0
    while count < len(sizes):
        centres[count] = point(rng, sizes[count] / 2, 1 - sizes[count] / 2)
        free = True
        for other in range(count):
            free &= apart(centres[count] - centres[other], sizes[count] + sizes[other])
        count = count + 1 if free else 0
    return centres


@kernel
def join(first: Points, second: Points, start: complex) -> complex:
    """The offset of `second` at which it meets `first`, by the points that are nearest at `start`."""
    least, offset = math.inf, start
    for a in first:
        if a.real * start.real + a.imag * start.imag > 0:
            for b in second:
                gap = squared_length(b + start - a)
                if gap < least:
                    least, offset = gap, a - b
    return offset


@kernel
def nest(rng: Rng, interior: Image, outline: Points, reach: float) -> tuple[bool, complex]:
    """Whether a few tries put `outline` all within a mask, and where: whole pixels from the mask's middle."""
    for _ in range(100):
        spot = point(rng, SIDE // 2 - reach, SIDE // 2 + reach + 1)
        x, y = int(spot.real), int(spot.imag)
        for z in outline:
            if not interior[y + int(z.imag), x + int(z.real)]:
                break
        else:
            return True, complex(x - SIDE // 2, y - SIDE // 2)
    return False, 0j

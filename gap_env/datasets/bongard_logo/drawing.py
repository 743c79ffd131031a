"""Strokes as pixels. Lengths are in canvas units, 800 to a side, until a mark is painted.

A pixel's ink follows from its distance to the mark, which anti-aliases at any width and position. The
constants are fitted to released images, whose lines are wider than their nominal 8 and 2.5 units.
"""

import cmath
import math

import numpy as np

from gap_env.arrays import Array, Image
from gap_env.datasets.bongard_logo.base import SIDE
from gap_env.datasets.bongard_logo.strokes import Style
from gap_env.jit import kernel

_PIXELS = SIDE / 800
_ORIGIN = complex(255.5, 255.5)

# Pixels.
_PEN = 3.2
"""Half the width of a line."""
_OUTLINE = 1.39
"""Half the width of a stamp's outline."""
_EDGE = 1.0
"""The width of the ramp from ink to ground."""

# Canvas units, for marks of size 1.
_SPACING = 20.4
_PERIOD = 17.32
"""Stamps and teeth are spaced as nearly so as a whole number of them allows."""
_CIRCLE = 7.5
_SQUARE = 6.55
_TRIANGLE = 4.6
"""From the centre of each stamp to the middle of a side."""

_CHORD = 12.0
"""Canvas units. Arcs are drawn as chords of this length."""


@kernel
def draw(images: Image, strokes: Array, poses: Array, sizes: Array) -> None:
    """Paint on blank (image, row, column).

    `strokes` is (image, shape, stroke, field), padded with zeros. `poses` is as `place` returns it, and
    `sizes` (image, shape) magnifies teeth and stamps.
    """
    for i in range(len(images)):
        for k in range(strokes.shape[1]):
            start, scale = poses[i, k, 0], abs(poses[i, k, 1])
            heading = poses[i, k, 1] / scale
            for length, sweep, turn, style in strokes[i, k]:
                if length:
                    heading *= cmath.rect(1.0, turn)
                    _stroke(images[i], start, heading, scale * length, sweep, int(style), sizes[i, k])
                    start, heading = _along(start, heading, scale * length, sweep, 1.0)


@kernel
def _along(
    start: complex, heading: complex, length: float, sweep: float, part: float
) -> tuple[complex, complex]:
    """The pen's position and heading after a part of a move."""
    if sweep == 0:
        return start + heading * length * part, heading
    turned = heading * cmath.rect(1.0, sweep * part)
    return start - 1j * (turned - heading) * (length / sweep), turned


@kernel
def _stroke(
    image: Image, start: complex, heading: complex, length: float, sweep: float, style: int, size: float
) -> None:
    last = start
    if style == Style.NORMAL:
        count = math.ceil(abs(length) / _CHORD)
        for k in range(1, count + 1):
            point = _along(start, heading, length, sweep, k / count)[0]
            _segment(image, last, point)
            last = point
    elif style == Style.ZIGZAG:
        count = 2 * max(1, round(abs(length) / (_PERIOD * size)))
        # Flanks are at ±60°. The first tooth points left on a line, and right on an arc.
        aside = abs(length) / count * math.sin(math.pi / 3) * (-1j if sweep else 1j)
        for k in range(count):
            point, ahead = _along(start, heading, length, sweep, (k + 0.5) / count)
            point += ahead * aside
            _segment(image, last, point)
            last, aside = point, -aside
        _segment(image, last, _along(start, heading, length, sweep, 1.0)[0])
    else:
        count = max(1, round(abs(length) / (_SPACING * size)))
        for k in range(count + 1):
            point, ahead = _along(start, heading, length, sweep, k / count)
            _stamp(image, point, ahead, style, size)


@kernel
def _span(low: float, high: float) -> tuple[int, int]:
    return max(math.ceil(low), 0), min(math.floor(high) + 1, SIDE)


@kernel
def _cover(depth: float) -> float:
    """How much of a pixel lies in a region, from the depth of its centre in it."""
    return min(max(depth * (1 / _EDGE) + 0.5, 0.0), 1.0)


@kernel
def _segment(image: Image, start: complex, end: complex) -> None:
    """With round ends, which also make the joins."""
    a, b = _ORIGIN + _PIXELS * start.conjugate(), _ORIGIN + _PIXELS * end.conjugate()
    step, reach = b - a, _PEN + _EDGE / 2
    inverse = 1 / max(abs(step) ** 2, 1e-9)
    left, right = _span(min(a.real, b.real) - reach, max(a.real, b.real) + reach)
    for y in range(*_span(min(a.imag, b.imag) - reach, max(a.imag, b.imag) + reach)):
        row = image[y, left:right]
        for x in range(len(row)):
            u, v = left + x - a.real, y - a.imag
            part = min(max((u * step.real + v * step.imag) * inverse, 0.0), 1.0)
            distance = math.sqrt((u - part * step.real) ** 2 + (v - part * step.imag) ** 2)
            row[x] = max(row[x], np.uint8(255 * _cover(_PEN - distance)))


@kernel
def _stamp(image: Image, point: complex, heading: complex, style: int, size: float) -> None:
    """An outline that hides what lies under it. A triangle points ahead."""
    centre = _ORIGIN + _PIXELS * point.conjugate()
    if style == Style.CIRCLE:
        radius, corner = _CIRCLE, 1.0
    elif style == Style.SQUARE:
        radius, corner = _SQUARE, math.sqrt(2)
    else:
        radius, corner = _TRIANGLE, 2.0
    radius *= _PIXELS * size
    reach = corner * radius + _OUTLINE + _EDGE / 2
    left, right = _span(centre.real - reach, centre.real + reach)
    for y in range(*_span(centre.imag - reach, centre.imag + reach)):
        row = image[y, left:right]
        for x in range(len(row)):
            u, v = left + x - centre.real, centre.imag - y
            ahead, aside = u * heading.real + v * heading.imag, abs(v * heading.real - u * heading.imag)
            distance = math.sqrt(u * u + v * v)
            outside = distance - corner * radius  # exact for a circle, and it blunts a polygon's corners
            if style == Style.SQUARE:
                outside = max(outside, max(abs(ahead), aside) - radius)
            elif style == Style.TRIANGLE:
                outside = max(outside, max(-ahead, (ahead + math.sqrt(3) * aside) / 2) - radius)
            hidden = _cover(_OUTLINE - outside)
            ink = hidden - _cover(-_OUTLINE - outside)
            row[x] = np.uint8(row[x] * (1 - hidden) + 255 * ink)

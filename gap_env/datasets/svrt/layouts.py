"""Where the shapes' centres go, in the tasks that choose the centres before the contours.

A failed fit redraws the centres and the contours together. So centres that are off the canvas can be
redrawn here, before any contour is built, without changing the distribution of images.
"""

import math

from gap_env.datasets.svrt.contours import squared_length
from gap_env.datasets.svrt.randomness import Rng, direction, point, turn, uniform
from gap_env.jit import kernel

SIZE = 128
INSET = 10.0
SPACING = 21.0

Three = tuple[complex, complex, complex]
Four = tuple[complex, complex, complex, complex]


@kernel
def _truncated(centre: complex) -> complex:
    return complex(int(centre.real), int(centre.imag))


@kernel
def _pixel(rng: Rng, low: float, high: float) -> complex:
    """A centre in low..high on both axes, ends included."""
    return _truncated(point(rng, low, high + 1.0))


@kernel
def anywhere(rng: Rng) -> complex:
    """Draw any pixel of the canvas, as x + iy."""
    return _pixel(rng, 0.0, SIZE - 1.0)


@kernel
def inset(rng: Rng) -> complex:
    """Draw a pixel that is at least `INSET` from every edge, as x + iy."""
    return _pixel(rng, INSET, SIZE - 1.0 - INSET)


@kernel
def nearby(rng: Rng, centre: complex, reach: float) -> complex:
    """A centre within `reach` of another on both axes."""
    return centre + _pixel(rng, 0.0, 2.0 * reach) - complex(reach, reach)


@kernel
def _in_view(centre: complex) -> bool:
    return min(centre.real, centre.imag) >= 0.0 and max(centre.real, centre.imag) < SIZE


@kernel
def _spaced(centres: Four) -> bool:
    """Whether all are in view, and any two differ by SPACING on some axis."""
    for i in range(4):
        if not _in_view(centres[i]):
            return False
        for j in range(i):
            gap = _truncated(centres[i]) - _truncated(centres[j])
            if max(abs(gap.real), abs(gap.imag)) < SPACING:
                return False
    return True


@kernel
def scattered(rng: Rng, low: float, high: float) -> Four:
    """Four spaced centres in low..high."""
    while True:
        centres = (
            _pixel(rng, low, high),
            _pixel(rng, low, high),
            _pixel(rng, low, high),
            _pixel(rng, low, high),
        )
        if _spaced(centres):
            return centres


@kernel
def square(rng: Rng) -> Four:
    """The spaced corners of a square."""
    while True:
        middle = point(rng, INSET, SIZE + INSET)
        arm = uniform(rng, 0.0, SIZE / 2) * direction(rng)
        centres = (middle + arm, middle + arm * 1j, middle - arm, middle - arm * 1j)
        if _spaced(centres):
            return centres


@kernel
def equal_pairs(rng: Rng) -> Four:
    """Two spaced pairs with the same separation."""
    while True:
        half = uniform(rng, 0.0, float(SIZE))
        first, second = point(rng, 0.0, SIZE - SPACING), point(rng, 0.0, SIZE - SPACING)
        first_arm, second_arm = half * direction(rng), half * direction(rng)
        centres = (first + first_arm, first - first_arm, second + second_arm, second - second_arm)
        if _spaced(centres):
            return centres


def unequal_pairs(rng: Rng) -> Four:
    """Two spaced pairs whose separations differ. They keep to the top left, which gives the label away."""
    while True:
        a, b, c, d = scattered(rng, 0.0, SIZE - 1 - SPACING)
        if abs(abs(a - b) - abs(c - d)) >= SPACING:
            return a, b, c, d


@kernel
def around_circumcentre(rng: Rng, centred: bool) -> Four:
    """Three spaced centres, and a fourth that is at their circumcentre or well away from it."""
    high = SIZE - 2.0 - INSET
    while True:
        a, b, c = _pixel(rng, INSET, high), _pixel(rng, INSET, high), _pixel(rng, INSET, high)
        u, v = b - a, c - a
        cross = u.real * v.imag - u.imag * v.real
        if cross == 0.0:
            continue
        circumcentre = a + (v * squared_length(u) - u * squared_length(v)) * complex(0.0, -0.5 / cross)
        odd = circumcentre if centred else _pixel(rng, INSET, high)
        if (centred or abs(odd - circumcentre) >= SPACING) and _spaced((a, b, c, odd)):
            return a, b, c, odd


@kernel
def isosceles(rng: Rng) -> Three:
    """A close pair on a circle, then the point of the circle opposite their bisector."""
    while True:
        middle = point(rng, 0.25 * SIZE, 0.75 * SIZE)
        arm = uniform(rng, 0.1 * SIZE, 0.6 * SIZE) * direction(rng)
        half_angle = uniform(rng, math.pi / 20, math.pi / 4)
        a, b, c = middle + arm * turn(half_angle), middle + arm * turn(-half_angle), middle - arm
        if _in_view(a) and _in_view(b) and _in_view(c):
            return a, b, c


def in_line(rng: Rng) -> Three:
    """Two inset centres, and a third between them."""
    a, b = inset(rng), inset(rng)
    return a, b, a + (b - a) * uniform(rng, 0.0, 1.0)


def out_of_line(rng: Rng) -> Three:
    """Three inset centres, none of them near the segment that joins the other two."""
    while True:
        a, b, c = inset(rng), inset(rng), inset(rng)
        if not (_near_segment(a, b, c) or _near_segment(b, c, a) or _near_segment(c, a, b)):
            return a, b, c


def _near_segment(centre: complex, start: complex, end: complex) -> bool:
    if start == end:
        return True
    along = (centre - start) / (end - start)
    return 0 <= along.real <= 1 and abs(along.imag * (end - start)) <= 6

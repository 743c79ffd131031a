"""Measurements on sets of points, which are complex numbers x + iy."""

import numpy as np

from gap_env.arrays import Array
from gap_env.jit import kernel


def along(path: Array, count: int) -> Array:
    """Points at equal steps along a path, with both its ends."""
    travelled = np.append(0, np.abs(np.diff(path)).cumsum())
    return np.asarray(np.interp(np.arange(count) * (travelled[-1] / (count - 1)), travelled, path), complex)


@kernel
def misses(points: Array, others: Array) -> Array:
    """Each point's distance to the nearest of the others."""
    xs, ys, least = points.real.copy(), points.imag.copy(), np.full(len(points), np.inf)
    for other in others:
        for i in range(len(xs)):
            square = (xs[i] - other.real) ** 2 + (ys[i] - other.imag) ** 2
            least[i] = square if square < least[i] else least[i]
    least **= 0.5
    return least


def farthest_miss(first: Array, second: Array) -> float:
    """The Hausdorff distance."""
    return float(max(misses(first, second).max(), misses(second, first).max()))


@kernel
def encloses(path: Array, point: complex) -> bool:
    """Whether a point lies inside a closed path of complex points."""
    inside = False
    for k in range(len(path)):
        a, b = path[k - 1] - point, path[k] - point
        if (a.imag > 0) != (b.imag > 0) and a.real - a.imag * (b.real - a.real) / (b.imag - a.imag) > 0:
            inside = not inside
    return inside


@kernel
def contact_shifts(moving: Array, fixed: Array, direction: complex, gap: float) -> tuple[float, float]:
    """Sliding along a unit direction: the first shift above 0, and the last, that leave just this gap."""
    first, last, turned = np.inf, -np.inf, fixed / direction
    for point in moving / direction:
        for other in turned:
            aside = other.imag - point.imag
            if abs(aside) < gap:
                ahead, slack = other.real - point.real, np.sqrt(gap**2 - aside**2)
                last = max(last, ahead + slack)
                if ahead > 0:
                    first = min(first, ahead - slack)
    return first, last


@kernel
def greatest_by_direction(offsets: Array, values: Array, directions: int) -> Array:
    """The greatest value among the offsets in each direction, clockwise from +x, or 0."""
    greatest = np.zeros(directions)
    for k in range(len(offsets)):
        place = np.arctan2(offsets[k].imag, offsets[k].real) / (2 * np.pi) * directions + directions
        for sector in (int(place + 0.25) % directions, int(place + 0.75) % directions):
            greatest[sector] = max(greatest[sector], values[k])
    return greatest

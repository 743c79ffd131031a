"""Random closed contours, and the pixel outlines that trace them.

A point is a complex number x + iy, so scaling and turning are one multiplication.
"""

import math
from collections.abc import Iterator
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from gap_env.datasets.svrt.randomness import Rng, direction, point
from gap_env.jit import kernel

Radii = tuple[float, float]  # outer radius, hole radius
Points = NDArray[np.complex128]
Indices = NDArray[np.int64]
# The points around the centre, the first repeated last, and the (5,) indices of the anchors among them.
Contour = tuple[Points, Indices]
Outline = NDArray[np.int64]  # (n, 2): the x and y of each pixel, relative to the centre

SMALL = (10.0, 1.0)
MEDIUM = (21.0, 2.0)
LARGE = (48.0, 21.0)

ROUGHNESS = 0.2  # how far a midpoint may move, as a share of its segment's length
SPAN = 0.25  # a segment no longer than this on both axes is not split
POINTS_PER_RADIUS = 128  # room for about four times the usual number of points


@kernel
def squared_length(z: complex) -> float:
    """Return the squared distance of a point from 0, which needs no square root."""
    return z.real * z.real + z.imag * z.imag


@kernel
def _is_long(step: complex) -> bool:
    return max(abs(step.real), abs(step.imag)) > SPAN


@kernel
def _grow(rng: Rng, radii: Radii, points: Points, successor: Indices, queue: Indices) -> int:
    """Fill `points` with a ring linked by `successor`: four anchors, then the displaced midpoints.

    Returns their number, or 0 if one falls in the hole or room runs out. Segments are split breadth
    first, so a contour that enters the hole usually fails within a few points.
    """
    outer, hole = radii
    quadrant = 1.0 + 0.0j
    count = 0
    while count < 4:
        anchor = point(rng, 0.0, outer)
        if hole * hole <= squared_length(anchor) <= outer * outer:
            points[count], successor[count], queue[count] = anchor * quadrant, (count + 1) % 4, count
            quadrant *= 1.0j
            count += 1
    head, tail = 0, count
    while head < tail:
        first = queue[head]
        start, end = points[first], points[successor[first]]
        # A disc looks the same when turned, so multiplying by the segment spares a square root.
        move = point(rng, -ROUGHNESS, ROUGHNESS)
        middle = start + (end - start) * complex(0.5 + move.real, move.imag)
        if squared_length(move) > ROUGHNESS * ROUGHNESS or squared_length(middle) > outer * outer:
            continue
        if squared_length(middle) < hole * hole or tail + 6 > len(queue):
            return 0
        points[count], successor[count] = middle, successor[first]
        successor[first] = count
        # Both halves are written and only long ones kept, since a branch here is unpredictable.
        queue[tail] = first
        tail += _is_long(middle - start)
        queue[tail] = count
        tail += _is_long(end - middle)
        head += 1
        count += 1
    return count


@kernel
def random_contour(rng: Rng, radii: Radii) -> Contour:
    """A roughened quadrilateral that lies between two circles."""
    room = int(POINTS_PER_RADIUS * radii[0])
    ring, successor, queue = np.empty(room, np.complex128), np.empty(room, np.int64), np.empty(room, np.int64)
    count = 0
    while count == 0:
        count = _grow(rng, radii, ring, successor, queue)
    heading = direction(rng)
    points, anchors = np.empty(count + 1, np.complex128), np.empty(5, np.int64)
    link = side = 0
    for index in range(count + 1):
        points[index] = ring[link] * heading
        if link < 4:
            anchors[side] = index
            side += 1
        link = successor[link]
    return points, anchors


@kernel
def trace(contour: Contour, factor: complex) -> Outline:
    """The thinned outline of the contour after multiplying its points by `factor`."""
    points, anchors = contour
    outline = np.empty((len(points), 2), np.int64)
    ends = np.empty(64, np.int64)  # a stack: halving a run of indices goes no deeper than their bits
    first = points[0] * factor
    x, y = math.floor(first.real), math.floor(first.imag)
    start = count = 0
    for side in range(1, 5):
        ends[0] = anchors[side]
        depth = 0
        while depth >= 0:
            end = ends[depth]
            last = points[end] * factor
            next_x, next_y = math.floor(last.real), math.floor(last.imag)
            if max(abs(next_x - x), abs(next_y - y)) > 1 and end > start + 1:
                depth += 1
                ends[depth] = (start + end) >> 1
            else:
                start, x, y = end, next_x, next_y
                outline[count, 0], outline[count, 1] = x, y
                count += 1
                depth -= 1
    return outline[:count]


@kernel
def random_outline(rng: Rng, radii: Radii) -> Outline:
    """The outline of a new contour."""
    return trace(random_contour(rng, radii), 1 + 0j)


def outlines(rng: Rng, radii: Radii, copies: int) -> Iterator[Outline]:
    """New outlines without end, each `copies` times in a row."""
    while True:
        yield from repeat(random_outline(rng, radii), copies)


def mirrored(contour: Contour) -> Contour:
    """The contour with left and right swapped."""
    points, anchors = contour
    return -points.conj(), anchors

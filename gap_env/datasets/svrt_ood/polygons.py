"""The seven test sets made of polygons. Each rule draws two figures on a blank mask."""

import math
from collections.abc import Callable
from random import Random

import cv2
import numpy as np

from gap_env.arrays import Image
from gap_env.datasets.svrt_ood.canvas import SIDE, Point, pair, place, stroke

_SIDE_COUNTS = range(3, 8)


def regular(rng: Random, same: bool, mask: Image) -> None:
    """Draw two regular polygons on `mask`. Unless they are the `same`, their numbers of sides differ."""
    for points, centre in _two(rng, same, _regular):
        stroke(mask, points, centre, closed=True)


def irregular(rng: Random, same: bool, mask: Image, thickness: int = 1) -> None:
    """Draw two irregular polygons on `mask`, in lines of this `thickness`: copies if the `same`."""
    for points, centre in _two(rng, same, _irregular):
        stroke(mask, points, centre, closed=True, thickness=thickness)


def opened(rng: Random, same: bool, mask: Image) -> None:
    """Draw two irregular polygons on `mask`, each without its closing edge: copies if they are the `same`."""
    for points, centre in _two(rng, same, _irregular):
        stroke(mask, points, centre, closed=False)


def filled(rng: Random, same: bool, mask: Image) -> None:
    """Draw two solid irregular polygons on `mask`: copies if they are the `same`."""
    for points, centre in _two(rng, same, _irregular):
        cv2.fillPoly(mask, [np.array(points, np.int32)], 255, offset=centre)


def scrambled(rng: Random, same: bool, mask: Image) -> None:
    """Draw a regular polygon twice on `mask`. Unless the `same`, one is cut in quarters that slide apart."""
    radius, half = rng.randint(10, 17), SIDE // 2
    points, margin = _regular(rng, radius, rng.choice(_SIDE_COUNTS)), radius + radius // 2
    first = [half * rng.randrange(2) + offset for offset in place(rng, margin, half - 1 - margin)]
    second, axis = list(place(rng, 28, 99)), rng.randrange(2)
    second[axis] = rng.randint(28, 35) if first[axis] > half else rng.randint(92, 99)
    x, y = second
    stroke(mask, points, (x, y), closed=True)
    if not same:
        _scatter(rng, mask, (x, y), radius + 1)
    stroke(mask, points, (first[0], first[1]), closed=True)


def _scatter(rng: Random, mask: Image, centre: Point, side: int) -> None:
    """Slide the four squares that meet at `centre` away from it."""
    whole = mask.copy()
    mask.fill(0)
    across, down = (rng.sample(range(side // 2), 4) for _ in "xy")
    for (sx, sy), dx, dy in zip(((-1, -1), (1, -1), (-1, 1), (1, 1)), across, down, strict=True):
        left, top = centre[0] + min(sx, 0) * side, centre[1] + min(sy, 0) * side
        x, y = left + sx * dx, top + sy * dy
        mask[y : y + side, x : x + side] |= whole[top : top + side, left : left + side]


def _two(
    rng: Random, same: bool, shape: Callable[[Random, int, int], list[Point]]
) -> list[tuple[list[Point], Point]]:
    """Two polygons of one radius, each with its centre."""
    radius, sides = rng.randint(10, 39), pair(rng, _SIDE_COUNTS, same)
    first, margin = shape(rng, radius, sides[0]), radius + radius // 2
    second = first if same else shape(rng, radius, sides[1])
    return [(points, place(rng, margin, SIDE - 1 - margin)) for points in (first, second)]


def _regular(rng: Random, radius: int, sides: int) -> list[Point]:
    turn = math.radians(rng.randint(0, 360))
    angles = [turn + math.tau * k / sides for k in range(sides)]
    return [(int(radius * math.cos(angle)), int(radius * math.sin(angle))) for angle in angles]


def _irregular(rng: Random, radius: int, sides: int) -> list[Point]:
    """Return a polygon's corners in order of angle, so that the closing edge passes above their mean."""
    points = []
    for x, y in _regular(rng, radius, sides):
        shift = rng.randint(-(radius // 2), radius // 2)  # one for both axes, as in the original
        points.append((x + shift, y + shift))
    mean_x, mean_y = (sum(values) / sides for values in zip(*points, strict=True))
    return sorted(points, key=lambda point: math.atan2(point[0] - mean_x, point[1] - mean_y))

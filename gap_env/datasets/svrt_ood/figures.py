"""The six test sets that are not polygons. Each rule draws two figures on a blank mask."""

import math
from random import Random

import cv2

from gap_env.arrays import Image
from gap_env.datasets.svrt_ood.canvas import Point, pair, place, stroke

_LENGTHS = range(16, 61, 4)
_WAVE = ((0, 1), (0, 0), (1, 0), (1, 2), (2, 2), (2, 1))
_BOTTOM, _TOP = 1, -1


def waves(rng: Random, same: bool, mask: Image, closed: bool) -> None:
    """One period of a square wave. Closed, it is two squares that meet at a corner."""
    unit = rng.randint(10, 24)
    for flipped in (False, not same):
        points = [(unit * x, unit * (2 - y if flipped else y)) for x, y in _WAVE]
        stroke(mask, points, place(rng, 1, 126 - 2 * unit), closed)


def rectangles(rng: Random, same: bool, mask: Image) -> None:
    """Draw two rectangles on `mask`. Unless they are the `same`, they differ in width or in height."""
    sides = [pair(rng, _LENGTHS, same), pair(rng, _LENGTHS, same=True)]
    rng.shuffle(sides)
    for width, height in zip(*sides, strict=True):
        cv2.rectangle(
            mask, (rng.randint(2, 124 - width), rng.randint(2, 124 - height), width + 1, height + 1), 255
        )


def straight_lines(rng: Random, same: bool, mask: Image) -> None:
    """Draw two parallel lines on `mask`. Unless they are the `same`, they differ in length."""
    angle = math.radians(rng.choice((0, 45, 90, 135)))
    for length in pair(rng, _LENGTHS, same):
        half = length // 2
        x, y = int(half * math.cos(angle)), int(half * math.sin(angle))
        stroke(mask, [(-x, -y), (x, y)], place(rng, half + 2, 124 - half), closed=False)


def connected_circles(rng: Random, same: bool, mask: Image) -> None:
    """Draw two figures on `mask`, each a circle on top of another. Unless the `same`, one is upside down."""
    radii = pair(rng, (6, 10, 14, 18), same=False)
    for upper, lower in (radii, radii if same else radii[::-1]):
        x, y = (rng.randint(reach + 2, 125 - reach) for reach in (max(radii), sum(radii)))
        cv2.circle(mask, (x, y - lower), upper, 255)
        cv2.circle(mask, (x, y + upper), lower, 255)


def arrows(rng: Random, same: bool, mask: Image) -> None:
    """Draw two parallel arrows on `mask`. Unless they are the `same`, their heads differ."""
    size, turn = rng.randint(4, 10), math.radians(rng.randint(0, 135))
    ends = rng.choice(([_BOTTOM], [_BOTTOM], [_TOP], [_BOTTOM, _TOP]))
    if same:
        first = second = [(end, rng.random() < 0.5) for end in ends]
    else:
        outward = rng.random() < 0.5
        first, second = [(end, outward) for end in ends], [(-end, not outward) for end in ends]
    xs, ys = (pair(rng, range(4 * size, 127 - 4 * size), same=False) for _ in "xy")
    reach = math.ceil(1.5 * size)
    for heads, x, y in zip((first, second), xs, ys, strict=True):
        stroke(mask, [_turned(0, -reach, turn), _turned(0, reach, turn)], (x, y), closed=False)
        for end, outward in heads:
            stroke(mask, _head(size, reach, turn, end, outward), (x, y), closed=True)


def _head(size: int, reach: int, turn: float, end: int, outward: bool) -> list[Point]:
    """A triangle, rounded as in the original's images: along and across the shaft separately."""
    skew, width = 1 - size % 2, int(size * math.sqrt(0.75))  # even sizes are a pixel askew
    base, tip = (end * reach, end * 3 * size) if outward else (end * 3 * size, end * reach)
    if end == _TOP and outward:
        base -= skew
    if end == _BOTTOM and not outward:
        tip += skew
    corners = (0, tip), (-width, base), (width, base + skew)
    parts = [(_turned(across, 0, turn), _turned(0, along, turn)) for across, along in corners]
    return [(x + dx, y + dy) for (x, y), (dx, dy) in parts]


def _turned(x: float, y: float, angle: float) -> Point:
    cos, sin = math.cos(angle), math.sin(angle)
    return int(x * cos + y * sin), int(y * cos - x * sin)

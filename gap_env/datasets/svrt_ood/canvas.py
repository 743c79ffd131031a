"""What the rules of every test set draw with."""

from collections.abc import Sequence
from random import Random

import cv2
import numpy as np

from gap_env.arrays import Image

SIDE = 128
Point = tuple[int, int]
"""(x, y) in pixels, y downwards."""


def blank() -> Image:
    """Return a new mask (row, column) without ink."""
    return np.zeros((SIDE, SIDE), np.uint8)


def stroke(mask: Image, points: Sequence[Point], origin: Point, closed: bool, thickness: int = 1) -> None:
    """Ink lines through `points`, which are relative to `origin`, and back to the first if `closed`."""
    cv2.polylines(mask, [np.add(points, origin, dtype=np.int32)], closed, 255, thickness)


def place(rng: Random, low: int, high: int) -> Point:
    """Draw a point with both coordinates from `low` to `high`, ends included."""
    return rng.randint(low, high), rng.randint(low, high)


def pair(rng: Random, values: Sequence[int], same: bool) -> list[int]:
    """One value twice, or two distinct ones."""
    return [rng.choice(values)] * 2 if same else rng.sample(values, 2)

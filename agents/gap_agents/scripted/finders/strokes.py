"""The shapes in a panel, found from its pixels."""

import cv2
import numpy as np

from gap_env.arrays import Array, Image
from gap_env.jit import kernel

# Pixels.
_GAP = 9
"""Ink this close belongs to one shape."""
_STAMP = 24
"""A piece that is no larger is a stray stamp."""
_STAMP_GAP = 22
"""How far a stray stamp may lie from the rest of its shape."""


def shapes(image: Image) -> Array:
    """The centroids of the convex hulls of at most two shapes, as (x, y), largest first.

    The centroid of the ink would move with the styles, since a zigzag is much heavier than a row of stamps.
    """
    runs = _runs(np.ascontiguousarray(image[0]))
    owners = _group(runs)
    hulls = (cv2.moments(cv2.convexHull(_rim(runs, owners, each))) for each in np.unique(owners))
    largest = sorted(hulls, key=lambda hull: -hull["m00"])[:2]
    return np.array([(each["m10"] / each["m00"], each["m01"] / each["m00"]) for each in largest]).reshape(
        -1, 2
    )


@kernel
def _runs(grey: Image) -> Array:
    """Stretches of ink as (row, first column, last column), from the top down, bridging small gaps."""
    height, width = grey.shape
    runs, count = np.empty((height * (width // _GAP + 1), 3), np.int32), 0
    for y in range(height):
        row, brightest = grey[y], np.uint8(0)
        for x in range(width):  # this loop is vectorised, and most rows are blank
            brightest |= row[x]
        if brightest < 128:
            continue
        last = -_GAP - 1
        for x in range(width):
            if row[x] >= 128:
                if x - last > _GAP:
                    runs[count, 0], runs[count, 1] = y, x
                    count += 1
                runs[count - 1, 2] = last = x
    return runs[:count]


@kernel
def _group(runs: Array) -> Array:
    """For each run, the first run of its shape."""
    owners = np.arange(len(runs))
    for i in range(len(runs)):
        _join(runs, owners, i, -1, _GAP)
    left, right, bottom = runs[:, 1].copy(), runs[:, 2].copy(), runs[:, 0].copy()
    for i in range(len(runs)):
        k = owners[i] = _root(owners, i)
        left[k], right[k], bottom[k] = min(left[k], left[i]), max(right[k], right[i]), runs[i, 0]
    stray = (np.maximum(right - left, bottom - runs[:, 0]) <= _STAMP)[owners]
    for i in range(len(runs)):
        if stray[i]:
            _join(runs, owners, i, -1, _STAMP_GAP)
            _join(runs, owners, i, 1, _STAMP_GAP)
    for i in range(len(runs)):
        owners[i] = _root(owners, i)
    return owners


@kernel
def _join(runs: Array, owners: Array, i: int, direction: int, gap: int) -> None:
    """Unite run i with the runs before or after it that lie within `gap`."""
    k = i + direction
    while 0 <= k < len(runs) and abs(runs[k, 0] - runs[i, 0]) <= gap:
        across = max(runs[k, 1] - runs[i, 2], runs[i, 1] - runs[k, 2], 0)
        if owners[i] != owners[k] and across**2 + (runs[k, 0] - runs[i, 0]) ** 2 <= gap**2:
            a, b = _root(owners, i), _root(owners, k)
            owners[i] = owners[k] = owners[max(a, b)] = min(a, b)
        k += direction


@kernel
def _root(owners: Array, i: int) -> int:
    while owners[i] != i:
        i = owners[i]
    return i


@kernel
def _rim(runs: Array, owners: Array, owner: int) -> Array:
    """A shape's top and bottom, which give even a single run an area, and the ends of its runs."""
    mine = runs[owners == owner]
    points = np.empty((2 * len(mine) + 2, 2), np.float32)
    points[2::2, 0], points[3::2, 0] = mine[:, 1] - 0.5, mine[:, 2] + 0.5
    points[2::2, 1] = points[3::2, 1] = mine[:, 0]
    points[0, 0], points[0, 1] = (mine[0, 1] + mine[0, 2]) / 2, mine[0, 0] - 0.5
    points[1, 0], points[1, 1] = (mine[-1, 1] + mine[-1, 2]) / 2, mine[-1, 0] + 0.5
    return points

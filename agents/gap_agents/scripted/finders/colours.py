"""An object finder for scenes with one red, green, blue and yellow object at most."""

import numpy as np

from gap_env.arrays import Array, Image
from gap_env.jit import kernel

_VIVID = 100
"""How far a colour must lead the other channels. Objects have 150 in the shade. The yellow that video makes
between red and green has less."""


def coloured_centres(image: Image) -> Array:
    """The centroid of each colour's pixels, (object, 2), largest first.

    Where another object hides the centroid, the nearest pixel well inside the colour stands in.
    """
    centres = _centres(image)
    return np.asarray(centres[np.argsort(-centres[:, 2], kind="stable")[: (centres[:, 2] > 2).sum()], :2])


@kernel
def _centres(image: Image) -> Array:
    """Each colour's x, y and area."""
    _, height, width = image.shape
    owners, centres = np.full((height + 2, width + 2), -1, np.int8), np.zeros((4, 3))
    for y in range(height):
        for x in range(width):
            r, g, b = np.int64(image[0, y, x]), np.int64(image[1, y, x]), np.int64(image[2, y, x])
            leads = (r - max(g, b), g - max(r, b), b - max(r, g), min(r, g) - b)
            k = 3 if leads[3] > _VIVID else 2 if leads[2] > _VIVID else 1 if leads[1] > _VIVID else 0
            if leads[k] > _VIVID:
                owners[y + 1, x + 1] = k
                centres[k, 0] += x
                centres[k, 1] += y
                centres[k, 2] += 1
    for k in range(4):
        u, v = centres[k, 0] / max(centres[k, 2], 1), centres[k, 1] / max(centres[k, 2], 1)
        centres[k, 0], centres[k, 1], best = u, v, np.inf
        if centres[k, 2] == 0 or _strangers(owners, int(u + 0.5), int(v + 0.5), k) == 0:
            continue
        for y in range(height):
            for x in range(width):
                if owners[y + 1, x + 1] == k:
                    cost = (x - u) ** 2 + (y - v) ** 2 + 100 * _strangers(owners, x, y, k)
                    if cost < best:
                        centres[k, 0], centres[k, 1], best = x, y, cost
    return centres


@kernel
def _strangers(owners: Array, x: int, y: int, colour: int) -> int:
    """How many of the nine pixels around (x, y) lack the colour."""
    count = 0
    for row in range(y, y + 3):
        for column in range(x, x + 3):
            count += owners[row, column] != colour
    return count

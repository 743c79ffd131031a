"""Where the items of a panel are, and how they lie to each other. Nothing here depends on the picture."""

import numpy as np

from gap_env.arrays import Bools, Floats
from gap_env.jit import kernel

PIXELS = 63.5
"""Pixels in one unit of location, on the 128-pixel images for which lengths between items are set."""
_BELLS = tuple(np.float32(0.5 / width**2) for width in (3, 6, 12, 24))
PAIR_WIDTH = 8 + len(_BELLS)


def pairs_of(where: Floats) -> Floats:
    """(panel, item, item, PAIR_WIDTH): what `measure_pairs` gives for these locations."""
    pairs = np.empty((*where.shape[:2], where.shape[1], PAIR_WIDTH), np.float32)
    measure_pairs(where * np.float32(PIXELS), pairs, 0)
    return pairs


def relative_places(where: Floats, mask: Bools) -> Floats:
    """(panel, item, 4): each item's offset from the mean of all, and its distance from the midlines."""
    shares = mask / mask.sum(1, keepdims=True).clip(1)
    return np.concatenate([2 * (where - shares[:, None].astype(np.float32) @ where), where**2], -1)


def absolute_places(where: Floats, mask: Bools) -> Floats:
    """(panel, item, 8): each item's own location, and how many items the panel has."""
    nodes, count = np.empty((*mask.shape, 8), np.float32), mask.sum(1, keepdims=True).clip(1)
    nodes[..., :2], nodes[..., 2:4], nodes[..., 4:6] = 2 * where, np.sin(9 * where), np.cos(4.5 * where)
    nodes[..., 6], nodes[..., 7] = count.clip(max=12) / 2 - 1.5, np.log(count) - 1
    return nodes


@kernel
def decay(x: np.float32) -> np.float32:
    """Close to exp(−x) for x ≥ 0, at a fraction of the cost."""
    y = max(np.float32(1) - x * np.float32(1 / 8), np.float32(0))
    y *= y
    y *= y
    return y * y


@kernel
def measure_pairs(pixels: Floats, pairs: Floats, start: int) -> None:
    """Fill `pairs` from `start` on with displacement, distance, and whether the two mirror each other."""
    panels, count, _ = pixels.shape
    for p in range(panels):
        for i in range(count):
            for j in range(count):
                x, y, u, v = pixels[p, i, 0], pixels[p, i, 1], pixels[p, j, 0], pixels[p, j, 1]
                dx, dy, out = u - x, v - y, pairs[p, i, j, start:]
                distance = np.sqrt(dx * dx + dy * dy)
                out[0], out[1], out[2], out[3] = (
                    dx * 0.025,
                    dy * 0.025,
                    abs(dx) * 0.04 - 1,
                    abs(dy) * 0.04 - 1,
                )
                out[4], out[5] = distance * 0.04 - 2, np.sqrt(distance) * 0.5 - 3
                out[6] = 4 * decay(((u + x) ** 2 + dy * dy) * _BELLS[0])
                out[7] = 4 * decay(((v + y) ** 2 + dx * dx) * _BELLS[0])
                for k in range(len(_BELLS)):
                    out[8 + k] = 2 * decay(distance * distance * _BELLS[k])

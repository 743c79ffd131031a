"""What lies along each ray of a polar glimpse of a drawing."""

from typing import NamedTuple

import numpy as np

from gap_env.arrays import Floats
from gap_env.jit import kernel

_LINE = 0.7
"""How much ink along a ray, in pixels, counts as having met a line."""
TRAITS = 6


class Rays(NamedTuple):
    """The two outlines are the log distance along each ray to the first ink, and to the last."""

    signals: Floats  # (panel, ring + 2, glimpse, angle): blurred ink, then the outlines less their means
    crossed: Floats  # (panel, ring, glimpse × angle): the ink out to each ring
    scaled: Floats  # (panel, glimpse, an even number of angles, ring + 2): ink and outlines, for a network
    traits: Floats  # (panel, glimpse, TRAITS): each outline's mean and spread, and the ink near and far


def trace(ink: Floats, widths: Floats) -> Rays:
    """Follow every ray of `ink` (panel, glimpse, angle, ring), whose rings have these `widths` in pixels."""
    panels, count, angles, rings = ink.shape
    rays = Rays(
        np.empty((panels, rings + 2, count, angles), np.float32),
        np.empty((panels, rings, count * angles), np.float32),
        np.zeros((panels, count, angles + angles % 2, rings + 2), np.float32),
        np.empty((panels, count, TRAITS), np.float32),
    )
    _trace(ink, widths, *rays)
    return rays


@kernel
def _trace(
    what: Floats, widths: Floats, signals: Floats, crossed: Floats, rays: Floats, traits: Floats
) -> None:
    panels, count, angles, rings = what.shape
    total, line = count * angles, np.float32(_LINE)
    flat = signals.reshape(panels, rings + 2, total)
    ink = np.zeros((rings + 2, total), np.float32)  # with a blank ring on either side
    for p in range(panels):
        for t in range(count):
            for a in range(angles):
                ray = np.uint64(t * angles + a)
                for r in range(rings):
                    amount = what[p, t, a, r] * widths[r]
                    ink[np.uint64(r + 1), ray] = amount
                    rays[p, t, a, r] = min(amount + amount, np.float32(4))
        so_far, first, last = np.zeros(total, np.float32), flat[p, rings], flat[p, rings + 1]
        first.fill(rings)
        last.fill(1)
        for r in range(rings):
            inner, middle, outer = ink[r], ink[r + 1], ink[r + 2]
            for k in range(total):
                flat[p, r, k] = (inner[k] + outer[k]) * np.float32(0.25) + middle[k] * np.float32(0.5)
            for k in range(total):
                so_far[k] += middle[k]
            for k in range(total):
                crossed[p, r, k] = so_far[k]
                first[k] -= min(so_far[k], line) / line
        for r in range(rings):
            for k in range(total):
                last[k] += min(so_far[k] - crossed[p, r, k], line) / line
        for t in range(count):
            for side in range(2):
                mean = spread = amount = np.float32(0)
                for a in range(angles):
                    mean += signals[p, rings + side, t, a] / np.float32(angles)
                    amount += crossed[p, rings - 1 if side else rings // 4, t * angles + a]
                for a in range(angles):
                    rays[p, t, a, rings + side] = scaled(signals[p, rings + side, t, a])
                    signals[p, rings + side, t, a] -= mean
                    spread += signals[p, rings + side, t, a] ** 2
                traits[p, t, side], traits[p, t, 2 + side] = mean / 4 - 3, np.sqrt(spread / angles) / 3 - 1.5
                traits[p, t, 4 + side] = min(amount / angles, 4) * 2 - 1


@kernel
def scaled(ring: float) -> float:
    """Map a ring number, which is a log distance, to the range around 0 that a network takes."""
    return ring / 8 - 1.5

"""Whether two glimpses show the very same thing.

Mismatches are on a log scale. An exact copy is then far from every near one, so a threshold that is learned
on very different shapes also parts similar ones.
"""

import numpy as np
import torch

from gap_env.arrays import Floats
from gap_env.jit import kernel
from gap_reasoners.engineered.relations.base import GlimpseLayout, Glimpses, Relation

_REACH, _BLUR = 15.0, 1.5
"""In pixels."""
_TRACE = 1e-3
"""Less than this in a sample is rounding."""


class Equality(Relation):
    """How far the fixated symbols differ, after a blur that forgives resampling."""

    pair_width = 1

    def __init__(self, layout: GlimpseLayout) -> None:
        super().__init__(layout)
        steps, cells = np.linspace(-_REACH, _REACH, 16), layout.cells[:, None]
        weights = np.exp(-(np.abs(cells - (steps[:, None] + 1j * steps).ravel()) ** 2) / (2 * _BLUR**2))
        self._blur = (weights * np.abs(cells) ** 2 * (np.abs(cells) < _REACH)).astype(np.float32)

    def fill(self, seen: Glimpses, nodes: Floats, pairs: Floats, start: int) -> None:
        blurred = torch.from_numpy(seen.ink).flatten(2) @ torch.from_numpy(self._blur)
        products = (blurred @ blurred.mT).numpy()
        powers = products.diagonal(0, 1, 2)
        totals = powers[:, :, None] + powers[:, None] + 1e-3
        # Clipped to between resampling and a plain difference, so that five glyphs set a fair threshold.
        pairs[..., start] = 2 * np.log10((1 - 2 * products / totals).clip(0.004, 0.25)) + 3


class Copies(Relation):
    """The share of ink that is unexplained if the view holds one figure twice, once at each fixation.

    What both glimpses show is the figure. Ink that only one shows must be the other's copy of it.
    """

    pair_width = 1

    def __init__(self, layout: GlimpseLayout) -> None:
        super().__init__(layout)
        angles, cells = layout.shape[1], layout.cells
        widths = np.tile(layout.widths, angles)
        reaches = np.hypot(widths, np.abs(cells) * 2 * np.pi / angles) / 2 + 0.5
        self._cells = np.stack([cells.real, cells.imag, reaches, widths]).astype(np.float32)

    def fill(self, seen: Glimpses, nodes: Floats, pairs: Floats, start: int) -> None:
        ink = np.ascontiguousarray(seen.ink).reshape(*seen.mask.shape, -1)
        _unexplained(ink, seen.pixels, self._cells, pairs, start)


@kernel
def _unexplained(ink: Floats, pixels: Floats, cells: Floats, pairs: Floats, start: int) -> None:
    panels, count, samples = ink.shape
    xs, ys, reaches, widths = cells[0], cells[1], cells[2], cells[3]
    shared = np.empty((3, samples), np.float32)
    for p in range(panels):
        for i in range(count):
            for j in range(i + 1):
                found, wrong, total = 0, 0.0, 0.0
                for k in range(samples):
                    total += (ink[p, i, k] + ink[p, j, k]) * widths[k]
                    if min(ink[p, i, k], ink[p, j, k]) > _TRACE:
                        shared[0, found], shared[1, found], shared[2, found] = xs[k], ys[k], reaches[k]
                        found += 1
                for k in range(samples):
                    excess = ink[p, i, k] - ink[p, j, k]
                    if abs(excess) > _TRACE:
                        own, other = (i, j) if excess > 0 else (j, i)
                        x = xs[k] + pixels[p, own, 0] - pixels[p, other, 0]
                        y = ys[k] + pixels[p, own, 1] - pixels[p, other, 1]
                        near = 0
                        for s in range(found):
                            gap = (shared[0, s] - x) ** 2 + (shared[1, s] - y) ** 2
                            near += gap < (shared[2, s] + reaches[k]) ** 2
                        wrong += abs(excess) * widths[k] * (near == 0)
                pairs[p, i, j, start] = pairs[p, j, i, start] = (
                    np.log10((wrong + 1e-3) / (total + 1e-3) + 1e-4) + 2
                )

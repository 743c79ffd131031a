"""The colour, size and form of filled objects, from where each ray leaves them."""

import numpy as np

from gap_env.arrays import Floats
from gap_env.jit import kernel
from gap_reasoners.engineered.relations.base import GlimpseLayout, Glimpses, Relation

_HARMONICS = np.arange(1, 7)
_FORM = 2 + len(_HARMONICS)


class Edges(Relation):
    """The colour at the fixation, and the size and form of the nearest edge around it and of the farthest."""

    def __init__(self, layout: GlimpseLayout) -> None:
        super().__init__(layout)
        self.node_width = layout.channels + 2 * _FORM

    def fill(self, seen: Glimpses, nodes: Floats, pairs: Floats, start: int) -> None:
        outlines = np.empty((*seen.mask.shape, 2, seen.what.shape[3]), np.float32)
        _edges(np.ascontiguousarray(seen.ink), self.layout.radii, self.layout.widths, outlines)
        nodes[..., : 2 * _FORM] = _form(outlines, self.layout).reshape(*seen.mask.shape, -1)
        nodes[..., 2 * _FORM :] = np.median(seen.what[..., 0], -1) * 4 - 2


def _form(outlines: Floats, layout: GlimpseLayout) -> Floats:
    """Of distances (…, angle): the mean of their logs, the greatest, and harmonics, which ignore turns."""
    logs = np.log(outlines / layout.radii[-1])
    harmonics = np.abs(np.fft.rfft(logs)[..., _HARMONICS.clip(max=logs.shape[-1] // 2)]) / logs.shape[-1]
    sizes = [2 * logs.mean(-1) + 2.5, 5 * outlines.max(-1) / layout.radii[-1] - 2]
    return np.concatenate([np.stack(sizes, -1), 4 * np.sqrt(harmonics * _HARMONICS) - 1], -1)


@kernel
def _edges(ink: Floats, radii: Floats, widths: Floats, outlines: Floats) -> None:
    """An edge lies at the centroid of the changes over a few rings, so both sides of a line make one edge."""
    panels, count, angles, rings = ink.shape
    for p in range(panels):
        for t in range(count):
            for a in range(angles):
                ray = ink[p, t, a]
                for side in range(2):
                    weight = moment = met = 0.0
                    begun = -1.0
                    for k in range(rings):
                        r = rings - 1 - k if side else k
                        change = abs(ray[r] - (ray[r + 1] if r + 1 < rings else 0))
                        border = radii[r] + widths[r] / 2
                        if begun > 0 and abs(border - begun) > 3.5 + 1.5 * widths[r]:
                            break
                        weight, moment = weight + change, moment + change * border
                        met += change * widths[r]
                        if begun < 0 and met > 0.15:
                            begun = border
                    outlines[p, t, side, a] = moment / weight if begun > 0 else radii[-1]

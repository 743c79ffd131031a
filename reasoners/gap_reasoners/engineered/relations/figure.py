"""The fixated figure alone, at a standard size."""

import numpy as np

from gap_env.arrays import Bools, Floats, Ints
from gap_env.jit import kernel
from gap_reasoners.engineered.relations import turns
from gap_reasoners.engineered.relations.base import GlimpseLayout, Glimpses, Relation, contrasts
from gap_reasoners.engineered.relations.likeness import spread

_FAINT = 0.1
"""Pixels of ink along a ray. A cell with less joins no others."""
_RINGS, _INSIDE = 11, 7
"""Of the resized figure: all of them, and those within its mean radius."""


class Figure(Relation):
    """The ink that is joined to the nearest ink, moved along the rings until its mean radius is standard.

    Pairs get its cosines, also turned and mirrored, and contrasts in size, spread, weight and colour.
    """

    def __init__(self, layout: GlimpseLayout) -> None:
        super().__init__(layout)
        self._turns = turns.Turns(layout.shape[1], np.array([(0, _RINGS)]), fineness=4)
        self.node_width = 3 + layout.channels * (layout.channels > 1)
        self.pair_width = turns.KINDS + self.node_width

    def fill(self, seen: Glimpses, nodes: Floats, pairs: Floats, start: int) -> None:
        panels, count, channels, angles, _ = seen.what.shape
        signals = np.zeros((panels, _RINGS, count, angles), np.float32)
        traits = np.zeros((panels, count, 3 + channels), np.float32)
        _resize(seen.what, np.ascontiguousarray(seen.ink), self.layout.widths, signals, traits)
        cosines = np.empty((*pairs.shape[:3], turns.KINDS), np.float32)
        self._turns(signals, cosines)
        spread(cosines, pairs, start)
        nodes[...] = traits[..., : self.node_width]
        pairs[..., start + turns.KINDS : start + self.pair_width] = contrasts(nodes)


@kernel
def _flood(ink: Floats, widths: Floats, own: Bools, waiting: Ints) -> None:
    """Mark the cells that are joined to the innermost four rings of ink, and those that border them."""
    angles, rings = ink.shape
    count, stop = 0, rings
    own.fill(False)
    for r in range(rings):
        for a in range(angles if r < stop else 0):
            if ink[a, r] * widths[r] > _FAINT:
                own[a, r], stop = True, min(stop, r + 4)
                waiting[count, 0], waiting[count, 1], count = a, r, count + 1
    while count:
        count -= 1
        middle, ring = waiting[count, 0], waiting[count, 1]
        for a in (middle - 1 + angles * (middle == 0), middle, (middle + 1) * (middle + 1 < angles)):
            for r in range(max(ring - 1, 0), min(ring + 2, rings)):
                if not own[a, r]:
                    own[a, r] = True
                    if ink[a, r] * widths[r] > _FAINT:
                        waiting[count, 0], waiting[count, 1], count = a, r, count + 1


@kernel
def _resize(what: Floats, ink: Floats, widths: Floats, signals: Floats, traits: Floats) -> None:
    panels, count, channels, angles, rings = what.shape
    own, kept = np.empty((angles, rings), np.bool_), np.empty((rings, angles), np.float32)
    waiting = np.empty((angles * rings, 2), np.int64)
    for p in range(panels):
        for t in range(count):
            _flood(ink[p, t], widths, own, waiting)
            mass = first = second = 0.0
            kept.fill(0)
            for a in range(angles):
                for r in range(rings):
                    if own[a, r]:
                        kept[r, a] = ink[p, t, a, r] * widths[r]
                        amount = kept[r, a] * widths[r]  # a cell's area grows as the square of its width
                        mass, first, second = mass + amount, first + amount * r, second + amount * r * r
                        for c in range(channels):
                            traits[p, t, 3 + c] += what[p, t, c, a, r] * widths[r] ** 2
            if mass == 0:
                continue
            size = first / mass
            ring = min(int(size), rings - 2)
            width = widths[ring] + (widths[ring + 1] - widths[ring]) * (size - ring)
            traits[p, t, 0], traits[p, t, 1] = size / 3 - 4, np.sqrt(max(second / mass - size**2, 0)) - 1.5
            traits[p, t, 2] = 2 * np.log(mass / width / angles)
            for c in range(channels):
                traits[p, t, 3 + c] = 4 * traits[p, t, 3 + c] / mass - 2
            for offset in range(-1, 3):
                share = np.float32(np.exp(-((int(size) + offset - size) ** 2)))
                for k in range(_RINGS):
                    r = int(size) + offset + k - _INSIDE
                    if 0 <= r < rings:
                        target, source = signals[p, k, t], kept[r]
                        for a in range(angles):
                            target[a] += share * source[a]

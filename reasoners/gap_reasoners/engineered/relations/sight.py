"""Lines of sight between fixations, which tell inside from outside."""

import math

import numpy as np

from gap_env.arrays import Floats, Ints
from gap_env.jit import kernel
from gap_reasoners.engineered.relations import rays
from gap_reasoners.engineered.relations.base import Glimpses, Relation
from gap_reasoners.engineered.relations.rays import scaled


class Sight(Relation):
    """Along the ray from i to j: whether j is nearer than the first ink, or the last, and the ink between.

    Then the same from j to i, and how much their outlines differ in size.
    """

    node_width, pair_width = rays.TRAITS, 8

    def fill(self, seen: Glimpses, nodes: Floats, pairs: Floats, start: int) -> None:
        sectors = np.empty(pairs.shape[:3], np.int64)
        _look(seen.pixels, self.layout.radii, *seen.rays[1:], pairs, start, sectors)
        nodes[...] = seen.rays.traits
        seen.extras |= {"rays": seen.rays.scaled, "sectors": sectors}


@kernel
def _look(
    pixels: Floats,
    radii: Floats,
    crossed: Floats,
    profiles: Floats,
    traits: Floats,
    pairs: Floats,
    start: int,
    sectors: Ints,
) -> None:
    """`sectors` gets the pair of rays of glimpse i that faces j."""
    panels, count, _ = pixels.shape
    angles, outlines = crossed.shape[2] // count, profiles.shape[3] - 2
    for p in range(panels):
        for i in range(count):
            for j in range(count):
                dx, dy = pixels[p, j, 0] - pixels[p, i, 0], pixels[p, j, 1] - pixels[p, i, 1]
                a = int(math.atan2(dy, dx) * angles / (2 * math.pi) + angles + 0.5) % angles
                distance, ring = np.sqrt(dx * dx + dy * dy), 0
                for r in range(len(radii) - 1):
                    ring += radii[r] < distance
                sectors[p, i, j] = a // 2
                for side in range(2):
                    beyond = min(max(4 * (profiles[p, i, a, outlines + side] - scaled(ring)), -1), 1)
                    pairs[p, i, j, start + side] = pairs[p, j, i, start + 3 + side] = beyond
                    pairs[p, i, j, start + 6 + side] = (
                        min(abs(traits[p, i, side] - traits[p, j, side]), 2) - 0.5
                    )
                between = min(crossed[p, ring, i * angles + a], 3) - 1
                pairs[p, i, j, start + 2] = pairs[p, j, i, start + 5] = between

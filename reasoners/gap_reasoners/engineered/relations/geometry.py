"""Where fixations are, and how they lie to each other."""

from gap_env.arrays import Floats
from gap_reasoners.encoders.geometry import PAIR_WIDTH, absolute_places, measure_pairs, relative_places
from gap_reasoners.engineered.relations.base import Glimpses, Relation


class Geometry(Relation):
    """Displacement and distance, and whether the two mirror each other about a midline."""

    node_width, pair_width = 4, PAIR_WIDTH

    def fill(self, seen: Glimpses, nodes: Floats, pairs: Floats, start: int) -> None:
        nodes[:] = relative_places(seen.where, seen.mask)
        measure_pairs(seen.pixels, pairs, start)


class Places(Relation):
    """A fixation's own location, and how many the panel has."""

    node_width = 8

    def fill(self, seen: Glimpses, nodes: Floats, pairs: Floats, start: int) -> None:
        nodes[:] = absolute_places(seen.where, seen.mask)

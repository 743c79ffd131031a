"""The paper's ablations of where to look."""

import math
from dataclasses import dataclass

import numpy as np

from gap_agents.scripted.saliency import SaliencyAgent
from gap_env import Planner
from gap_env.arrays import Floats, Image

PATCH = 15
VIT_SIDE = 8


def _ticks(count: int, length: int) -> Floats:
    """The middles of `count` patches, from one that touches the first pixel to one that touches the last."""
    reach = max(1 - (PATCH - 1) / max(length - 1, 1), 0) if count > 1 else 0
    return np.linspace(-reach, reach, count, dtype=np.float32)


@dataclass
class PatchAgent(Planner):
    """A square lattice. On 128 pixels, 64 glimpses are a ViT's patches, and 12,996 are all patches.

    A budget that is not a square starts the lattice again.
    """

    height: int
    width: int

    def plan(self, image: Image, glimpses: int) -> Floats:
        side = math.isqrt(glimpses)
        return np.resize(
            np.stack(np.meshgrid(_ticks(side, self.width), _ticks(side, self.height)), -1), (glimpses, 2)
        )


class SnappedAgent(SaliencyAgent):
    """The paper's fixations, each moved to the nearest ViT patch. The paper calls this GAP-regular."""

    def plan(self, image: Image, glimpses: int) -> Floats:
        locations = super().plan(image, glimpses)
        for axis, length in enumerate(image.shape[:0:-1]):
            ticks = _ticks(VIT_SIDE, length)
            locations[:, axis] = ticks[np.abs(locations[:, axis, None] - ticks).argmin(1)]
        return locations

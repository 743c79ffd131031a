"""Baselines that ignore the image."""

import numpy as np

from gap_env import Planner
from gap_env.arrays import Floats, Image


class RandomAgent(Planner):
    """Uniform fixations.

    Args:
        seed: Of the random stream.
    """

    seeded = True

    def __init__(self, seed: int = 0) -> None:
        self.reseed(seed)

    def reseed(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def plan(self, image: Image, glimpses: int) -> Floats:
        return self._random.uniform(-1, 1, (glimpses, 2)).astype(np.float32)


class GridAgent(Planner):
    """Fixations spread evenly over the image, row by row, as near to a square grid as the budget allows."""

    def plan(self, image: Image, glimpses: int) -> Floats:
        rows = round(glimpses**0.5)
        counts = [glimpses // rows + (row < glimpses % rows) for row in range(rows)]
        cells = [((k + 0.5) / n, (row + 0.5) / rows) for row, n in enumerate(counts) for k in range(n)]
        return np.array(cells, np.float32) * 2 - 1


class StationaryAgent(Planner):
    """Fixates the centre of each panel with every glimpse."""

    def plan(self, image: Image, glimpses: int) -> Floats:
        return np.zeros((glimpses, 2), np.float32)

"""The object finders of the `centres` baseline. Each gives centroids (object, 2), as (x, y), largest first.

They are written for the benchmarks' kinds of picture, so `centres` is a strong script but no general one.
"""

from collections.abc import Callable

from gap_agents.scripted.finders.colours import coloured_centres
from gap_agents.scripted.finders.contours import blobs, coloured_outlines, glyphs, outlines, solids
from gap_agents.scripted.finders.convex import convex_shapes
from gap_agents.scripted.finders.strokes import shapes
from gap_env import Dataset
from gap_env.arrays import Array, Image

Finder = Callable[[Image], Array]
FINDERS: dict[str, Finder] = {
    "SVRT-OOD": blobs,
    "ART": glyphs,
    "CLEVR-ART": solids,
    "RAVEN": convex_shapes,
    "CVR": coloured_outlines,
    "BongardLOGO": shapes,
    "VQA": solids,
    "CoPhy": coloured_centres,
    "Folder": blobs,
}


def finder_for(dataset: Dataset) -> Finder:
    """The dataset's entry in `FINDERS`, or else `outlines`."""
    return FINDERS.get(dataset.tasks[0].dataset, outlines)

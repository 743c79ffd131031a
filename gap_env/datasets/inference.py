"""Inference of `inverted` and `objects`, for a dataset that does not declare `inverted`."""

import cv2
import numpy as np

from gap_env.arrays import Image
from gap_env.datasets.appearance import ground_of
from gap_env.datasets.base import Dataset
from gap_env.datasets.folder.scenes import shows_objects
from gap_env.datasets.validation import read_problem
from gap_env.perception.overview import overview

_SAMPLE_SIZE = 8
_MAX_DRAWING_TEXTURE = 0.05
"""The fraction of a drawing's pixels that may be textured. Its strokes are thin, and its shapes uniform."""
_MAX_SCENE_TEXTURE = 0.5
"""The same for separate objects, whose background is uniform."""


def infer_appearance(dataset: Dataset) -> tuple[bool, bool]:
    """Return whether most of the first panels of `dataset` are drawings, and whether they show objects."""
    indices = range(min(dataset.size or _SAMPLE_SIZE, _SAMPLE_SIZE))
    panels = [
        overview(np.ascontiguousarray(panel))
        for index in indices
        for panel in read_problem(dataset, index).panels
    ]
    if 2 * sum(map(_is_drawing, panels)) > len(panels):
        return True, True
    return False, 2 * sum(map(_is_scene, panels)) > len(panels)


def _is_drawing(panel: Image) -> bool:
    return ground_of(panel) == "dark" and _measure_texture(panel) < _MAX_DRAWING_TEXTURE


def _is_scene(panel: Image) -> bool:
    return shows_objects(panel) and _measure_texture(panel) < _MAX_SCENE_TEXTURE


def _measure_texture(panel: Image) -> float:
    """Return the fraction of pixels that lie inside a non-black region and differ from their neighbors."""
    brightness = panel.max(0)
    interior = cv2.erode(brightness, np.ones((5, 5), np.uint8)) > 0
    varying = cv2.morphologyEx(brightness, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    return float((interior & varying).mean())

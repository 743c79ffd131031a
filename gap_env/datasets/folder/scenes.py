"""Whether an image is a scene of several separate objects, whose relations may be what its label is about."""

import cv2
import numpy as np

from gap_env.arrays import Image
from gap_env.datasets.appearance import ground_levels
from gap_env.perception.overview import resized

_SIDE = 256
"""Larger images are reduced to this first."""
_CONTRAST = 16
"""Levels by which a pixel of an object differs from its neighbours, or in hue from the ground."""
_MOST_COVER, _MOST_AT_BORDER = 0.5, 0.15
_LEAST_EXTENT, _LEAST_SHARE = 0.03, 0.2
"""A piece counts if it spans this share of the image, and this share of the largest piece."""
_FEWEST, _MOST = 2, 16


def shows_objects(image: Image) -> bool:
    """Whether an image has from 2 to 16 separate pieces, on a ground that is plain or gently shaded."""
    scale = min(_SIDE / max(image.shape[1:]), 1)
    image = resized(image, *(max(round(side * scale), 1) for side in image.shape[1:]))
    square = np.ones((3, 3), np.uint8)
    edges = np.max([cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, square) for plane in image], 0)
    hues = np.ptp(image - np.array(ground_levels(image), np.int16)[:, None, None], 0)
    marked = (edges > _CONTRAST) | (hues > 2 * _CONTRAST)
    border = np.concatenate([marked[[0, -1]].ravel(), marked[:, [0, -1]].ravel()])
    if marked.mean() > _MOST_COVER or border.mean() > _MOST_AT_BORDER:
        return False
    extents = cv2.connectedComponentsWithStats(marked.view(np.uint8))[2][1:, 2:4].max(1, initial=0)
    least = max(_LEAST_EXTENT * max(marked.shape), _LEAST_SHARE * extents.max(initial=0))
    return _FEWEST <= int((extents >= least).sum()) <= _MOST

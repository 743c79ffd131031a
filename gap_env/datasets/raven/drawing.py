"""Panels as inverted pixels. Lengths are cut to whole pixels wherever the official images show that."""

import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from gap_env.arrays import Array, Image
from gap_env.datasets.raven.configurations import SIDE, Configuration, Panel

_SQUARE, _CIRCLE = 2, 5
_GREYS = (255, 224, 196, 168, 140, 112, 84, 56, 28, 0)
_OUTLINE = 2


def draw(configuration: Configuration, panels: Sequence[Panel]) -> Image:
    """Draw the objects of some panels as inverted images, uint8 (panel, height, width)."""
    images = np.zeros((len(panels), SIDE, SIDE), np.uint8)
    for k, component in enumerate(configuration.components):
        centres = [(int(SIDE * row), int(SIDE * column)) for row, column in component.slots]
        for image, panel in zip(images, panels, strict=True):
            for slot, shape, size, colour, angle in panel[k]:
                sprite = _sprite(shape, reach(component.side, shape, size), colour, angle)
                (y, x), half = centres[slot], len(sprite) // 2
                # The sprite is its own mask: as in the original, a white object hides nothing.
                cv2.copyTo(sprite, sprite, image[y - half : y + half + 1, x - half : x + half + 1])
    if configuration.divider:
        images[:, *configuration.divider] = 255
    return images


@cache
def reach(side: float, shape: int, size: int) -> int:
    """Pixels from the centre to a corner, or to a square's edge."""
    radius = SIDE / 2 * side * ((size + 3) / 10)
    return int(radius / math.sqrt(2) if shape == _SQUARE else radius)


@cache
def _sprite(shape: int, reach: int, colour: int, angle: int) -> Image:
    """An object in the middle of a square. All 7,680 take 40 MB."""
    half = math.ceil(reach * math.sqrt(2) if shape == _SQUARE else reach) + _OUTLINE
    upright, fill = np.zeros((2 * half + 1, 2 * half + 1), np.uint8), 255 - _GREYS[colour]
    if shape == _CIRCLE:
        cv2.circle(upright, (half, half), reach, fill, cv2.FILLED)
        cv2.circle(upright, (half, half), reach, 255, _OUTLINE)
    else:
        corners = half + _corners(shape, reach)
        cv2.fillConvexPoly(upright, corners, fill)
        cv2.polylines(upright, [corners], True, 255, _OUTLINE)
    # Circles are turned too, for the blur that it leaves.
    turn = cv2.getRotationMatrix2D((half, half), 45 * angle - 135, 1)
    return np.asarray(cv2.warpAffine(upright, turn, upright.shape), np.uint8)


def _corners(shape: int, reach: int) -> Array:
    if shape == _SQUARE:
        return reach * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.int32)
    turns = np.linspace(0, 2 * np.pi, shape + 2, endpoint=False)
    # Rounding first keeps an exact half of the reach from being cut a pixel short.
    return np.asarray((reach * np.stack([np.sin(turns), -np.cos(turns)], 1)).round(6), np.int32)

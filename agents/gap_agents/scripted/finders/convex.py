"""A figure finder for convex shapes with strong outlines, filled or not, which may lie inside one another."""

from collections.abc import Sequence

import cv2
import numpy as np

from gap_agents.scripted.finders.contours import centroids_of
from gap_env.arrays import Array, Image

_SPECK = 20
"""Square pixels. A smaller region is no figure."""
_SLIVER = np.ones((5, 5), np.uint8)
"""What does not hold this square is only the gap between a jagged edge and its hull."""


def convex_shapes(image: Image) -> Array:
    """Each shape's centroid (figure, 2) as (x, y), largest first. Lines across the image are no shapes."""
    grey = image[0] if len(image) == 1 else image.max(0)
    ink = _ink(grey, 127)
    outlines, holes = _contours(ink)
    if any(cv2.contourArea(each) < 0.7 * cv2.contourArea(cv2.convexHull(each)) for each in outlines):
        # The soft edge of an inner shape has cut an outline open. Faint ink closes it, but would also
        # join neighbours, so only its outermost border is added.
        borders = cv2.findContours(_ink(grey, 0), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.polylines(ink, borders, True, 1, 2)
        outlines, holes = _contours(ink)
    regions = map(cv2.moments, [*outlines, *(dent for hole in holes for dent in _dents(hole))])
    return centroids_of(region for region in regions if region["m00"] >= _SPECK)


def _ink(grey: Image, threshold: int) -> Image:
    """Without lines across the image, which would join the shapes that touch them."""
    ink = (grey > threshold).view(np.uint8)
    for lines in (ink, ink.T):
        for index in lines[:, 0].nonzero()[0]:
            if lines[index].all():
                lines[index] = 0
    return ink


def _contours(ink: Image) -> tuple[list[Array], list[Array]]:
    """Outlines, at any depth, and the holes in them."""
    contours, hierarchy = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outlines: list[Array] = []
    holes: list[Array] = []
    for index, contour in enumerate(contours):
        (outlines if hierarchy[0, index, 3] < 0 else holes).append(contour)
    return outlines, holes


def _dents(hole: Array) -> Sequence[Array]:
    """The inside of a convex shape is convex, so a dent in it is an inner shape that touches the outline."""
    hull = cv2.convexHull(hole)
    jaggedness = 0.4 * cv2.arcLength(hull, True)  # the area that pixel steps alone leave under a hull
    if cv2.contourArea(hull) - cv2.contourArea(hole) < _SPECK + jaggedness:
        return []
    x, y, width, height = cv2.boundingRect(hull)
    mask = np.zeros((height, width), np.uint8)
    cv2.fillPoly(mask, [hull], 1, offset=(-x, -y))
    cv2.fillPoly(mask, [hole], 0, offset=(-x, -y))
    opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SLIVER, borderValue=0)
    return cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y))[0]

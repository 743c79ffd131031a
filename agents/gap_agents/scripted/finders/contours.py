"""Ways to find the figures in an image. Each returns their centroids (figure, 2) as (x, y), largest first."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import Any

import cv2
import numpy as np

from gap_env.arrays import Array, Image

_SPECK = 8
"""Square pixels. A smaller outline is no figure."""
_KINK = 40
"""Square pixels. A smaller hole is a kink in an outline, not one of several figures that touch."""
_GLYPH = 28
"""The longest side of a symbol, in pixels."""
_EDGES = (np.s_[0, :], np.s_[-1, :], np.s_[:, 0], np.s_[:, -1])


def outlines(image: Image) -> Array:
    """For line drawings: enclosed regions. Outlines that touch count apart, and nesting changes nothing."""
    grey = image[0] if len(image) == 1 else image.max(0)
    ink = (grey > grey.max() // 2).view(np.uint8)
    contours, hierarchy = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    moments = [cv2.moments(contour) for contour in contours]
    holes = defaultdict(list)  # under the index of their outline; outlines themselves are under −1
    for index, region in enumerate(moments):
        outline = hierarchy[0, index, 3]
        if region["m00"] >= (_SPECK if outline < 0 else _KINK):
            holes[outline].append(index)
    return centroids_of(
        moments[i]
        for outline in holes[-1]
        for i in (holes[outline] if len(holes[outline]) > 1 else [outline])
    )


def coloured_outlines(image: Image) -> Array:
    """`outlines` for ink of any strength, and for objects that cross the image's edge."""
    ink = (image.max(0) > 0).view(np.uint8)
    if any(ink[edge].any() for edge in _EDGES):
        _close_at_edges(ink)
    return outlines(ink[None])


def _close_at_edges(ink: Image) -> None:
    """Ink the edge where it cuts through an object. No object covers a corner, so corners mark the ground."""
    regions = cv2.connectedComponents(1 - ink, connectivity=4)[1]
    ground = regions[[0, 0, -1, -1], [0, -1, 0, -1]]
    for edge in _EDGES:
        ink[edge] |= (regions[edge][:, None] != ground).all(1)


def blobs(image: Image) -> Array:
    """For figures of any kind, open or closed: connected pieces of ink."""
    grey = image.max(0)
    _, _, stats, centroids = cv2.connectedComponentsWithStats((grey > grey.max() // 4).view(np.uint8))
    return np.asarray(centroids[1:][np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")])


def glyphs(image: Image) -> Array:
    """For symbols made of several strokes: pieces of ink, joined nearest first while they fit one symbol."""
    ink = cv2.morphologyEx((image.max(0) > 64).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    groups = dict(enumerate(cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]))
    boxes = [cv2.boundingRect(piece) for piece in groups.values()]
    gaps = [
        (gap, i, j)
        for (i, (x, y, w, h)), (j, (u, v, a, b)) in combinations(enumerate(boxes), 2)
        if (gap := max(u - x - w, x - u - a, v - y - h, y - v - b)) < _GLYPH // 2
    ]
    owners = list(groups)
    for _, i, j in sorted(gaps):
        first, second = owners[i], owners[j]
        joined = np.concatenate([groups[first], groups[second]])
        if first != second and max(cv2.boundingRect(joined)[2:]) <= _GLYPH:
            groups[first], owners = joined, [first if owner == second else owner for owner in owners]
            del groups[second]
    # The ink's own centroid moves by far less than a pixel when a symbol is resampled, unlike its hull's.
    weighed = []
    for x, y, w, h in map(cv2.boundingRect, groups.values()):
        left, top = max(x - 1, 0), max(y - 1, 0)
        sums = cv2.moments(image[0, top : y + h + 1, left : x + w + 1])
        mass = sums["m00"]
        if w * h >= _KINK:
            weighed.append({"m00": mass, "m10": sums["m10"] + left * mass, "m01": sums["m01"] + top * mass})
    return centroids_of(weighed)


def solids(image: Image) -> Array:
    """For objects on a plain grey ground: what is coloured or has sharp edges, which shadows lack."""
    square = np.ones((2, 2), np.uint8)
    edges = cv2.morphologyEx(image[len(image) // 2], cv2.MORPH_GRADIENT, square) > 12
    coloured = image.max(0) - image.min(0) > 24
    mask = cv2.morphologyEx((edges | coloured).view(np.uint8), cv2.MORPH_CLOSE, square)
    return _hulls(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def _hulls(contours: Iterable[Array]) -> Array:
    regions = (cv2.moments(cv2.convexHull(contour)) for contour in contours)
    return centroids_of(region for region in regions if region["m00"] >= _KINK)


def centroids_of(regions: Iterable[Any]) -> Array:
    """Return the centroids (region, 2) as (x, y), largest first, from each region's OpenCV moments."""
    ordered = sorted(regions, key=lambda region: -region["m00"])
    return np.array([(each["m10"] / each["m00"], each["m01"] / each["m00"]) for each in ordered]).reshape(
        -1, 2
    )

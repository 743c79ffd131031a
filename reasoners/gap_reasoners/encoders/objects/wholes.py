"""Parts joined into wholes, on panels that show more objects than their task has."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from gap_env.arrays import Array, Bools, Floats, Ints
from gap_reasoners.encoders.objects.boxes import Boxes, bounds
from gap_reasoners.encoders.objects.views import ANGLES

_DIRECTIONS = np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES)
_CERTAIN, _CLEAR = 0.95, 0.9
"""Beside enough certain objects, those that are not clear are dropped. A clear object never is."""
_UNLIKELY = 0.6
"""A surplus object that is less sure than this is dropped, unless it lies against another."""
_ALLOWANCE = 0.3
"""Joining two groups costs the reach of both, less this share of the reach of the larger."""
_WIDEST = 58.0
"""The greatest radius of a whole that has the panel to itself. Several must share that area."""
_MAX_CONTACT_GAP = 1.5
"""Two clear objects are parts of one only if their outlines come this near, in units of the encoder."""
_MAX_MARK_RADIUS, _MAX_MARK_GAP = 6.5, 18.0
"""Smaller objects are marks, such as dots. Marks form a figure across gaps up to the second length."""
_MAX_COLOR_DISTANCE = 0.3
"""Two clear objects are parts of one only if no channel of their colours differs by more."""


class Joined(NamedTuple):
    """The objects that are left."""

    found: Boxes
    rows: Ints
    """The row that each had, or that its first part had."""
    whole: Bools
    """Which objects were made of parts."""


def joined(found: Boxes, extents: Floats, paints: Floats, most: Ints) -> Joined:
    """Bring each panel towards its number of objects, by dropping doubtful ones and joining parts.

    Clear objects that lie apart or differ in colour stay as they are, however many they are.

    Args:
        found: The objects of all panels.
        extents: How far each reaches in each direction, as a share of its radius.
        paints: Each one's colours, as the describer gives them.
        most: The number of objects that each panel usually has, or 0 for any.

    Returns:
        The objects that are left, and where they came from.
    """
    boxes, confidences = found.boxes.copy(), found.confidences
    kept, whole = np.ones(len(boxes), bool), np.zeros(len(boxes), bool)
    counts = np.bincount(found.panels, minlength=len(most))
    for panel in np.flatnonzero((most > 0) & (counts > most)):
        rows, count = np.flatnonzero(found.panels == panel), most[panel]
        rows = rows[np.argsort(-confidences[rows], kind="stable")]
        kept[rows] = _real(boxes[rows], confidences[rows], count)
        rows = rows[kept[rows]]
        if len(rows) == count:
            continue
        outlines = (boxes[rows, :2] @ [1, 1j])[:, None] + extents[rows] * boxes[rows, 2:] * _DIRECTIONS
        links = _find_links(boxes[rows], outlines, paints[rows], confidences[rows])
        for group in _groups(outlines, count):
            if len(group) == 1 or connected_components(links[np.ix_(group, group)], directed=False)[0] > 1:
                continue
            centre, radius = bounds(outlines[group].ravel())
            if radius <= _WIDEST / np.sqrt(count):
                first, *others = rows[group]
                boxes[first], whole[first], kept[others] = (centre.real, centre.imag, radius), True, False
    left = Boxes(found.panels[kept], boxes[kept], confidences[kept])
    return Joined(left, np.flatnonzero(kept), whole[kept])


def _gaps(boxes: Floats) -> Floats:
    """Between each two boxes' circles. It is negative where they overlap."""
    return np.asarray(np.linalg.norm(boxes[:, None, :2] - boxes[:, :2], axis=-1) - boxes[:, 2:] - boxes[:, 2])


def _find_links(boxes: Floats, outlines: Array, paints: Floats, confidences: Floats) -> Bools:
    """Return which pairs of objects may be parts of one figure, given their `outlines` (object, point)."""
    radii = boxes[:, 2]
    outline_gaps = np.abs(outlines[:, None, :, None] - outlines[None, :, None]).min((2, 3))
    nested = _gaps(boxes) < -np.minimum.outer(radii, radii)
    same_color = np.abs(paints[:, None, -3:] - paints[:, -3:]).max(2) < _MAX_COLOR_DISTANCE
    marks, doubtful = radii < _MAX_MARK_RADIUS, confidences < _CLEAR
    attached = (outline_gaps < _MAX_CONTACT_GAP + 0.1 * radii.max()) | nested
    attached |= marks & marks[:, None] & (outline_gaps < _MAX_MARK_GAP)
    return np.asarray((attached & same_color) | doubtful | doubtful[:, None])


def _real(boxes: Floats, confidences: Floats, count: int) -> Bools:
    """Which of more than `count` objects, the surest first, are worth keeping as objects or as parts."""
    surest = np.arange(len(boxes)) < count
    if confidences[count - 1] >= _CERTAIN and confidences[count] < _CLEAR:
        return surest
    return np.asarray(surest | (confidences >= _UNLIKELY) | ((_gaps(boxes) < 2).sum(1) > 1))


def _groups(outlines: Array, count: int) -> list[list[int]]:
    """The outlines (object, point) in so many compact groups. Each group begins with its lowest number."""
    points = outlines[:, ::2]
    spans = np.abs(points[:, None, :, None] - points[None, :, None]).max((2, 3))
    groups = {k: [k] for k in range(len(outlines))}
    while len(groups) > count:
        own = spans.diagonal()
        costs = np.maximum(spans, np.maximum.outer(own, own)) - _ALLOWANCE * np.maximum.outer(own, own)
        _, first, second = min((costs[i, j], i, j) for i, j in combinations(groups, 2))
        both = max(own[first], own[second], spans[first, second])
        spans[first] = spans[:, first] = np.maximum(spans[first], spans[second])
        spans[first, first] = both
        groups[first] += groups.pop(second)
    return list(groups.values())

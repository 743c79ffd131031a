"""Boxes about objects: how one is measured, and how proposals of the same object are merged."""

from typing import NamedTuple

import cv2
import numpy as np

from gap_env.arrays import Array, Bools, Floats, Ints
from gap_env.jit import kernel


class Boxes(NamedTuple):
    """Objects of several panels, in the order of the panels."""

    panels: Ints
    boxes: Floats  # (object, 3): x, y and radius
    confidences: Floats


def hull(points: Array) -> Array:
    """The convex hull of complex points x + iy, as a closed path."""
    corners = cv2.convexHull(points.astype(np.complex64).view(np.float32).reshape(-1, 2))
    path = corners.reshape(-1).view(np.complex64).astype(np.complex128)
    return np.append(path, path[0])


def bounds(points: Array) -> tuple[complex, float]:
    """An object's centre and radius: the centroid of its hull's border, and the reach from there."""
    path = hull(points)
    lengths = np.abs(np.diff(path)) + 1e-9
    centre = complex((path[1:] + path[:-1]) @ lengths / (2 * lengths.sum()))
    return centre, float(np.abs(path - centre).max()) + 1e-9


def merged(proposals: Boxes, least: float, most: int) -> Boxes:
    """The confidence-weighted mean of each group of proposals that agree, the surest first on each panel.

    Proposals less sure than `least` are dropped, and a panel keeps at most `most` groups.
    """
    order = np.flatnonzero(proposals.confidences >= least)
    order = order[np.lexsort((-proposals.confidences[order], proposals.panels[order]))]
    panels, boxes, confidences = Boxes._make(part[order] for part in proposals)
    leaders = _merge(panels, boxes, confidences, most)
    return Boxes(panels[leaders], boxes[leaders], confidences[leaders])


@kernel
def _merge(panels: Ints, boxes: Floats, confidences: Floats, most: int) -> Ints:
    """Returns each group's surest proposal, whose box is replaced by the group's mean."""
    taken, leaders, count, kept = np.zeros(len(panels), np.bool_), np.empty(len(panels), np.int64), 0, 0
    for i in range(len(panels)):
        kept *= i > 0 and panels[i] == panels[i - 1]
        if taken[i] or kept == most:
            continue
        x = y = radius = total = 0.0
        for j in range(i, len(panels)):
            if panels[j] != panels[i]:
                break
            small, large = min(boxes[i, 2], boxes[j, 2]), max(boxes[i, 2], boxes[j, 2])
            apart = np.hypot(boxes[i, 0] - boxes[j, 0], boxes[i, 1] - boxes[j, 1])
            if not taken[j] and apart < 0.5 * large + 1 and large < 1.6 * small:
                weight, taken[j] = confidences[j] ** 4, True
                x, y, radius = (
                    x + weight * boxes[j, 0],
                    y + weight * boxes[j, 1],
                    radius + weight * boxes[j, 2],
                )
                total += weight
        boxes[i, 0], boxes[i, 1], boxes[i, 2] = x / total, y / total, radius / total
        leaders[count], count, kept = i, count + 1, kept + 1
    return leaders[:count]


@kernel
def holds_others(panels: Ints, boxes: Floats) -> Bools:
    """Whether each box holds the centre of a smaller one. The boxes are in the order of the panels."""
    holds = np.zeros(len(panels), np.bool_)
    for i in range(len(panels)):
        for j in range(i + 1, len(panels)):
            if panels[j] != panels[i]:
                break
            larger = i if boxes[i, 2] >= boxes[j, 2] else j
            holds[larger] |= np.hypot(boxes[i, 0] - boxes[j, 0], boxes[i, 1] - boxes[j, 1]) < boxes[larger, 2]
    return holds


@kernel
def spread_out(places: Floats, starts: Ints, least: float) -> Ints:
    """The places of each panel that lie at least this far from those chosen before them."""
    chosen, count = np.empty(len(places), np.int64), 0
    for panel in range(len(starts) - 1):
        first = count
        for g in range(starts[panel], starts[panel + 1]):
            apart = True
            for k in chosen[first:count]:
                apart &= (places[g, 0] - places[k, 0]) ** 2 + (places[g, 1] - places[k, 1]) ** 2 >= least**2
            chosen[count], count = g, count + apart
    return chosen[:count]

"""Where the numbers of a scanpath go, so that they cover neither the picture's shapes nor each other."""

from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from gap_env.arrays import Array

MOST_LABELS = 60
"""A scanpath with more fixations than this is not numbered."""
_GRID = 96
"""Cells along the picture's longer side, in which its detail is measured."""
_DIRECTIONS = np.exp(2j * np.pi * (np.arange(16) - 2) / 16)
_GAPS = np.array([0.35, 1.0, 1.8, 2.8])
"""Between a fixation and the edge of its label, in heights of the text."""


class Label(NamedTuple):
    """The numbers of all visits to one place, such as "2, 5–7"."""

    text: str
    place: Array  # (x, y)
    centre: Array
    """That of the text."""
    edge: Array
    """Where a line from the place meets the text."""


def place_labels(points: Array, picture: Array, text_height: float) -> list[Label]:
    """Number fixations from 1, each label on the plainest free spot near its place.

    Args:
        points: The fixations (fixation, 2), as (x, y) in shares of the picture's longer side.
        picture: uint8 (height, width, 3).
        text_height: In the same unit.

    Returns:
        A label for each place. Visits that are too close to tell apart share one.
    """
    if not 0 < len(points) <= MOST_LABELS:
        return []
    extent = np.array(picture.shape[1::-1]) / max(picture.shape[:2])
    busy, labels = _detail(picture, extent), []
    _occupy(busy, points, np.full(2, text_height / 3))
    for visits in _places(points, text_height / 2):
        text, place = _numbers(visits), points[visits[0]]
        half = np.array([0.3 * len(text) + 0.1, 0.55]) * text_height
        rays = np.column_stack([_DIRECTIONS.real, _DIRECTIONS.imag])
        edges = (place + rays * (_GAPS * text_height)[:, None, None]).reshape(-1, 2)
        centres = edges + np.tile(rays / np.abs(rays / half).max(1, keepdims=True), (len(_GAPS), 1))
        outside = ((centres < half) | (centres > extent - half)).any(1)
        covered = [busy[_cells(centre, half)].sum() / half.prod() / (2 * _GRID) ** 2 for centre in centres]
        best = np.argmin(covered + 0.08 * _GAPS.repeat(len(rays)) + 100 * outside)
        _occupy(busy, centres[best, None], half)
        labels.append(Label(text, place, centres[best], edges[best]))
    return labels


def _detail(picture: Array, extent: Array) -> Array:
    """How much each cell would lose under a label: 1 at a strong edge, and 0 on plain ground."""
    edges = cv2.morphologyEx(np.ascontiguousarray(picture), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    size = np.ceil(extent * _GRID).astype(int).tolist()
    return np.asarray(cv2.resize(edges.max(2), size, interpolation=cv2.INTER_AREA) / 128).clip(0, 1)


def _cells(centre: Array, half: Array) -> tuple[slice, slice]:
    (left, top), (right, bottom) = (np.array([centre - half, centre + half]) * _GRID).clip(0).astype(int)
    return slice(top, bottom + 1), slice(left, right + 1)


def _occupy(busy: Array, centres: Array, half: Array) -> None:
    """Covering a marker or a label is worse than covering the picture."""
    for centre in centres:
        busy[_cells(centre, half)] = 8


def _places(points: Array, reach: float) -> list[list[int]]:
    """The fixations' numbers from 0, grouped with the first one that lies within reach."""
    places: list[list[int]] = []
    for number, point in enumerate(points):
        near = (visits for visits in places if np.hypot(*(points[visits[0]] - point)) <= reach)
        if (visits := next(near, None)) is None:
            places.append(visits := [])
        visits.append(number)
    return places


def _numbers(visits: list[int]) -> str:
    """Counted from 1, with three or more in a row as a range."""
    runs = [[number + 1 for _, number in run] for _, run in groupby(enumerate(visits), lambda v: v[1] - v[0])]
    return ",".join(f"{run[0]}–{run[-1]}" if len(run) > 2 else ",".join(map(str, run)) for run in runs)

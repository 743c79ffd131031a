"""Boxes grown to take in the marks beside them that belong to no object."""

import numpy as np

from gap_env.arrays import Array, Bools, Floats, Ints
from gap_env.jit import kernel
from gap_reasoners.encoders.objects.boxes import Boxes, bounds
from gap_reasoners.encoders.objects.views import ANGLES, CELLS, CROP_RINGS, STRONGEST, Views, crop_planes

_MARK, _FEWEST = 1.3, 4
"""The level of a cell that shows a mark, at about 45% of the greatest contrast, and how many are needed."""
_ROUNDS, _FACTOR, _UNITS = 3, 2, 8
"""A radius may grow for so many rounds, by this factor and then by so many units. Marks that go on are a
ruled line or a textured ground, and the box stays as it was."""


def grown(views: Views, found: Boxes, rows: Ints) -> tuple[Boxes, Bools]:
    """Complete objects of which only a part was found.

    Args:
        views: The glimpses.
        found: The objects of all panels.
        rows: Those that may grow.

    Returns:
        The objects with their new boxes, and which of them have grown.
    """
    boxes, changed = found.boxes.copy(), np.zeros(len(found.panels), bool)
    starts = np.searchsorted(found.panels, np.arange(len(views.starts)))
    for _ in range(_ROUNDS):
        if not len(rows):
            break
        wider = boxes[rows]
        wider[:, 2] = 1.15 * wider[:, 2] + 2
        planes, _ = crop_planes(views, found.panels[rows], wider)
        marks = planes.reshape(len(rows), ANGLES, -1, CROP_RINGS)[:, :, STRONGEST].reshape(len(rows), -1)
        points = (wider[:, :2] @ [1, 1j])[:, None] + wider[:, 2:] * CELLS
        own, strays = _sort_marks(points, marks > _MARK, rows, boxes, found.panels, starts)
        growing = np.flatnonzero(strays >= _FEWEST)
        for k in growing:
            centre, radius = bounds(points[k, own[k]])
            boxes[rows[k]] = centre.real, centre.imag, radius
        rows = rows[growing]
        changed[rows] = True
    changed[rows] = False
    changed &= boxes[:, 2] <= _FACTOR * found.boxes[:, 2] + _UNITS
    boxes[~changed] = found.boxes[~changed]
    return found._replace(boxes=boxes), changed


@kernel
def _sort_marks(
    points: Array, marks: Bools, rows: Ints, boxes: Floats, panels: Ints, starts: Ints
) -> tuple[Bools, Ints]:
    """For each row, the marks that are well within its box or in no other, and how many are in none."""
    own, strays = marks.copy(), np.zeros(len(rows), np.int64)
    for n, row in enumerate(rows):
        for k in range(marks.shape[1]):
            if marks[n, k]:
                inside, claimed = False, False
                for j in range(starts[panels[row]], starts[panels[row] + 1]):
                    x, y = points[n, k].real - boxes[j, 0], points[n, k].imag - boxes[j, 1]
                    if x * x + y * y <= (1.1 * boxes[j, 2] + 1.5) ** 2:
                        inside, claimed = inside or j == row, claimed or j != row
                x, y = points[n, k].real - boxes[row, 0], points[n, k].imag - boxes[row, 1]
                own[n, k] = not claimed or x * x + y * y < (0.9 * boxes[row, 2]) ** 2
                strays[n] += not inside and not claimed
    return own, strays

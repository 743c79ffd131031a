"""The weights that `LogPolarFine` gives to the pixels around a fixation."""

from typing import NamedTuple

import numpy as np

from gap_env.arrays import Array, Floats, Ints
from gap_env.jit import kernel
from gap_env.perception.coordinates import to_pixel

_ROUNDING = 1e-5
"""Pixels by which a whole position can be off after passing through a single-precision location."""


class Cells(NamedTuple):
    """An entry for each pixel of each cell, in order of cell, row and column.

    Rows and columns are those of the window: the square whose pixel (reach, reach) is the fixation.
    """

    number: int
    reach: int
    cells: Ints
    rows: Ints
    columns: Ints
    weights: Array
    """A cell's weights sum to 1/255, so that white reads as 1."""

    @property
    def side(self) -> int:
        """The window's width and height, in pixels."""
        return 2 * self.reach + 1


def average_over(points: Array, reach: int) -> Cells:
    """Cells that average the interpolated image over `points` (cell, point), as x + iy from the fixation."""
    exact_x, exact_y = points.real + reach, points.imag + reach
    x, y = exact_x.astype(int), exact_y.astype(int)
    fx, fy = exact_x - x, exact_y - y
    # The weights are summed in each cell's bounding box, with the boxes laid end to end.
    left, top = x.min(1), y.min(1)
    widths, heights = x.max(1) - left + 2, y.max(1) - top + 2
    starts = np.cumsum(widths * heights) - widths * heights
    upper = (starts - top * widths - left)[:, None] + y * widths[:, None] + x
    lower = upper + widths[:, None]
    shares = np.array([(1 - fx) * (1 - fy), fx * (1 - fy), (1 - fx) * fy, fx * fy]) / (255 * points.shape[1])
    sums = np.bincount(np.ravel([upper, upper + 1, lower, lower + 1]), shares.ravel())
    places = np.flatnonzero(sums)
    cells = np.searchsorted(starts, places, "right") - 1
    rows, columns = np.divmod(places - starts[cells], widths[cells])
    return Cells(len(points), reach, cells, rows + top[cells], columns + left[cells], sums[places])


def restrict_cells(grid: Cells, radius: float) -> Cells:
    """Return `grid` without the entries that can read a pixel farther than `radius` from the fixation.

    A fixation between pixels blends each entry with its neighbours, so an entry reads up to one pixel beyond
    its own offset on each axis. Cells keep their numbers, and those beyond `radius` have no entries.
    """
    dy, dx = grid.rows - grid.reach, grid.columns - grid.reach
    inside = np.hypot(abs(dx) + 1, abs(dy) + 1) <= radius
    reach = min(int(radius), grid.reach)
    rows, columns = dy[inside] + reach, dx[inside] + reach
    return Cells(grid.number, reach, grid.cells[inside], rows, columns, grid.weights[inside])


@kernel
def split_location(x: float, y: float, height: int, width: int) -> tuple[int, int, float, float]:
    """The whole pixel (x, y) at or before a location, and the fractions of a pixel beyond it."""
    exact_x, exact_y = to_pixel(x, width), to_pixel(y, height)
    column, row = int(exact_x + _ROUNDING), int(exact_y + _ROUNDING)
    fx, fy = max(exact_x - column, 0.0), max(exact_y - row, 0.0)
    return (column, row, 0.0, 0.0) if max(fx, fy) < _ROUNDING else (column, row, fx, fy)


@kernel
def corner_shares(fx: float, fy: float) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """Of the four pixels around a position: upper left, upper right, lower left, lower right."""
    return (
        np.float32((1 - fx) * (1 - fy)),
        np.float32(fx * (1 - fy)),
        np.float32((1 - fx) * fy),
        np.float32(fx * fy),
    )


@kernel
def same_glimpse(panels: Ints, locations: Floats, i: int, j: int) -> bool:
    """Return whether glimpses `i` and `j` of a batch have the same panel and location."""
    return bool(
        panels[i] == panels[j] and locations[i, 0] == locations[j, 0] and locations[i, 1] == locations[j, 1]
    )

"""The retinal periphery: a coarse log-polar view of a panel's local contrast, centred on the gaze.

Its geometry is in units of location, in which every panel spans [−1, 1], so it fits any image size.
"""

import numpy as np

from gap_env.arrays import Array, Floats, Image, Ints
from gap_env.jit import kernel

ANGLES, RINGS = 16, 9
"""The view's rows, clockwise from +x, and its columns, from the gaze outwards."""
RING_RATIO = 2**0.5
RADII = (2 * 2**0.5 * RING_RATIO ** (np.arange(RINGS) + 0.5 - RINGS)).astype(np.float32)
"""Of each ring's middle. The last ring ends at the panel's diagonal, so it reaches the farthest corner."""
_DIRECTIONS = np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES)
CELL_OFFSETS = np.outer(_DIRECTIONS, RADII).astype(np.complex64).view(np.float32).reshape(-1, 2)
"""From the gaze to the middle of each cell, (angle × ring, 2). These are the moves of "saccade" actions."""
MAP_SIZE = 32
"""Blocks on a side of a contrast map."""
_SUBSTEPS = 2
"""The gaze is rounded to this many positions in a block."""


def compute_contrast_map(image: Image) -> Floats:
    """Measure how much each channel changes between neighbouring pixels, in blocks.

    Args:
        image: uint8 (channel, height, width).

    Returns:
        Sums (channel, `MAP_SIZE`, `MAP_SIZE`) less that of the median block, which removes noise and texture
        that cover the whole image. They are zero where the image is uniform.
    """
    contrast = np.zeros((len(image), MAP_SIZE, MAP_SIZE), np.float32)
    _sum_gradients(np.ascontiguousarray(image), contrast)
    return contrast


def compute_retinal_views(contrast_maps: Floats, gazes: Floats) -> Floats:
    """Pool contrast maps into log-polar cells.

    Each block is shared among the four nearest cells, so the view locates an object more finely than a cell.
    A cell's sum is divided by its radius, so a line shows equally in every ring that it crosses.

    Args:
        contrast_maps: (batch, channel, row, column), from `compute_contrast_map`.
        gazes: The locations (batch, 2) on which the views are centred.

    Returns:
        The square root of each cell's fraction of the view's maximum, (batch, channel, `ANGLES`, `RINGS`).
    """
    views = np.empty((*contrast_maps.shape[:2], ANGLES, RINGS), np.float32)
    _pool_cells(contrast_maps, gazes, _POLAR_COORDINATES, np.reciprocal(RADII), views)
    return views


def find_cells(moves: Array) -> Ints:
    """Return the index into `CELL_OFFSETS` of the cell that holds each of `moves` (..., 2) from the gaze."""
    angles, rings = np.rint(_to_polar(moves[..., 0] + 1j * moves[..., 1])).astype(np.int64)
    return np.asarray(angles % ANGLES * RINGS + rings)


def project_cells(values: Floats, gazes: Floats, side: int = 64) -> Floats:
    """Lay the cells of retinal views back on the image plane, for drawing.

    Args:
        values: One for each cell, (batch, angle × ring).
        gazes: The locations (batch, 2) on which the views are centred.
        side: The height and width of the result, which spans the panel.

    Returns:
        The value of the cell that holds each position, (batch, side, side).
    """
    ticks = (np.arange(side, dtype=np.float32) + 0.5) * 2 / side - 1
    cells = find_cells(np.stack(np.meshgrid(ticks, ticks), -1) - gazes[:, None, None])
    return np.asarray(values[np.arange(len(values))[:, None, None], cells])


def _to_polar(offsets: Array) -> Array:
    """Return the fractional angle and ring (2, ...) of `offsets` from the gaze, which are x + iy."""
    angles = np.angle(offsets) / (2 * np.pi) * ANGLES % ANGLES
    rings = np.log(np.abs(offsets).clip(RADII[0], RADII[-1]) / RADII[0]) / np.log(RING_RATIO)
    return np.stack([angles, rings])


def _build_polar_coordinates() -> Floats:
    """Return the fractional angle and ring (dy, dx, 2) of a block's middle, for each offset from the gaze."""
    span = MAP_SIZE * _SUBSTEPS
    ticks = (np.arange(-span, span + 1) + _SUBSTEPS / 2) * 2 / span
    return np.ascontiguousarray(_to_polar(ticks + 1j * ticks[:, None]).transpose(1, 2, 0), np.float32)


_POLAR_COORDINATES = _build_polar_coordinates()


@kernel
def _sum_gradients(image: Image, contrast: Floats) -> None:
    channels, height, width = image.shape
    column_sums = np.empty(width, np.int32)
    for channel in range(channels):
        plane, blocks = image[channel], contrast[channel]
        for block_row in range(MAP_SIZE):
            column_sums.fill(0)
            top = block_row * height // MAP_SIZE
            for y in range(top, max((block_row + 1) * height // MAP_SIZE, top + 1)):
                row, below = plane[y], plane[min(y + 1, height - 1)]
                for x in range(width):
                    column_sums[x] += max(row[x], below[x]) - min(row[x], below[x])
                right = row[1:]
                for x in range(width - 1):
                    column_sums[x] += max(row[x], right[x]) - min(row[x], right[x])
            for block_column in range(MAP_SIZE):
                left, total = block_column * width // MAP_SIZE, 0
                for x in range(left, max((block_column + 1) * width // MAP_SIZE, left + 1)):
                    total += column_sums[np.uint64(x)]
                blocks[block_row, block_column] = total
        if 2 * np.count_nonzero(blocks) >= blocks.size:
            blocks[:] = np.maximum(blocks - np.median(blocks), 0)


@kernel
def _pool_cells(contrast_maps: Floats, gazes: Floats, polar: Floats, gains: Floats, views: Floats) -> None:
    span = MAP_SIZE * _SUBSTEPS
    sums = np.empty((ANGLES + 2, RINGS + 1), np.float32)  # padded, so that no index needs to wrap
    for index in range(len(views)):
        first_x = span - int((gazes[index, 0] + 1) * span / 2 + 0.5)
        first_y = span - int((gazes[index, 1] + 1) * span / 2 + 0.5)
        view, peak = views[index], np.float32(1e-9)
        for channel in range(len(view)):
            sums.fill(0)
            for y in range(MAP_SIZE):
                blocks, coordinates = contrast_maps[index, channel, y], polar[first_y + y * _SUBSTEPS]
                for x in range(MAP_SIZE):
                    if blocks[x] > 0:
                        column = np.uint64(first_x + x * _SUBSTEPS)
                        row, band = np.uint32(coordinates[column, 0]), np.uint32(coordinates[column, 1])
                        onward = (coordinates[column, 0] - np.float32(row)) * blocks[x]
                        outward, here = coordinates[column, 1] - np.float32(band), blocks[x] - onward
                        sums[row, band] += here - here * outward
                        sums[row, band + 1] += here * outward
                        sums[row + 1, band] += onward - onward * outward
                        sums[row + 1, band + 1] += onward * outward
            for ring in range(RINGS):
                sums[0, ring] += sums[ANGLES, ring]
            for angle in range(ANGLES):
                for ring in range(RINGS):
                    view[channel, angle, ring] = max(sums[angle, ring], np.float32(0)) * gains[ring]
                    peak = max(peak, view[channel, angle, ring])
        cells = view.reshape(-1)
        for cell in range(len(cells)):
            cells[cell] = np.sqrt(cells[cell] / peak)

"""Skip the blank parts of an image, which are most of a line drawing.

A filter runs on each inked tile, copied to a flat buffer in which the row below is a fixed offset away.
Its loops are then long and contiguous, which is what the compiler turns into vector instructions.
"""

import numpy as np

from gap_env.arrays import Array, Floats, Ints
from gap_env.jit import kernel


@kernel
def _next_run(inked: Array, start: int, reach: int) -> tuple[int, int, int]:
    """The next run of ink, grown by `reach` and joined with those it then meets; and where to search on."""
    length = len(inked)
    while start < length and inked[start] == 0:
        start += 1
    if start >= length:
        return 0, 0, length
    last = position = start
    while position < length and position <= last + 2 * reach:
        if inked[position] != 0:
            last = position
        position += 1
    return max(start - reach, 0), min(last + reach + 1, length), position


@kernel
def inked_tiles(image: Array, reach: int) -> Ints:
    """Disjoint boxes (top, bottom, left, right) that hold every pixel within `reach` of a non-zero one."""
    channels, height, width = image.shape
    rows, columns = np.zeros(height, np.uint8), np.zeros(width, np.uint8)
    for c in range(channels):
        for y in range(height):
            found = rows[y]
            for x in range(width):
                found = np.uint8(found | image[c, y, x])
            rows[y] = found
    tiles = np.empty(((height // (2 * reach + 1) + 1) * (width // (2 * reach + 1) + 1), 4), np.int64)
    count = 0
    top, bottom, row = _next_run(rows, count, reach)
    while bottom > top:
        columns.fill(0)
        for c in range(channels):
            for y in range(top, bottom):
                for x in range(width):
                    columns[x] |= image[c, y, x]
        left = right = column = 0
        while column < width:
            left, right, column = _next_run(columns, column, reach)
            if right > left:
                tiles[count, 0], tiles[count, 1], tiles[count, 2], tiles[count, 3] = top, bottom, left, right
                count += 1
        top, bottom, row = _next_run(rows, row, reach)
    return tiles[:count]


@kernel
def load_tile(plane: Array, tile: Ints, margin: int | np.int64, edge: bool) -> Floats:
    """A tile and its margin, flat, with two spare rows. Past the image lies zero or the edge pixel."""
    height, width = plane.shape
    top, left = tile[0] - margin, tile[2] - margin
    rows, stride = tile[1] + margin - top, tile[3] + margin - left
    flat = np.zeros((rows + 2) * stride, np.float32)
    first, stop = max(left, 0), min(left + stride, width)
    for row in range(rows):
        y = min(max(top + row, 0), height - 1)
        if y != top + row and not edge:
            continue
        # Unsigned indices spare the test for negative ones, which would block vector instructions.
        source, target = np.uint64(first), np.uint64(row * stride + first - left)
        for x in range(np.uint64(stop - first)):
            flat[target + x] = plane[y, source + x]
        if edge:
            for x in range(first - left):
                flat[row * stride + x] = plane[y, 0]
            for x in range(stop - left, stride):
                flat[row * stride + x] = plane[y, width - 1]
    return flat


@kernel
def store_tile(flat: Floats, stride: int, tile: Ints, plane: Floats) -> None:
    """Copy a flat buffer, whose rows are `stride` apart, into the box `tile` of a plane (height, width)."""
    for row in range(tile[1] - tile[0]):
        source, y, target = np.uint64(row * stride), tile[0] + row, np.uint64(tile[2])
        for x in range(np.uint64(tile[3] - tile[2])):
            plane[y, target + x] = flat[source + x]


@kernel
def largest(values: Floats) -> float:
    """The maximum of non-negative floats. They sort as their bits do, and integer maxima vectorise."""
    best = np.int32(0)
    bits = values.view(np.int32)
    for i in range(len(bits)):
        best = max(best, bits[i])
    return np.int32(best).view(np.float32)  # type: ignore[return-value]

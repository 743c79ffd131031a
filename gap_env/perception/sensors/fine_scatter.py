"""`LogPolarFine` on drawings: each inked pixel is spread over its cells, and blank ones are passed over."""

import numpy as np

from gap_env.arrays import Array, Floats, Ints
from gap_env.jit import kernel
from gap_env.perception.sensors.fine_cells import Cells, corner_shares, same_glimpse, split_location

ScatterTables = tuple[int, int, Array, Array, Floats]

_WEIGHTS_PER_PIXEL = 16
"""Gathering pays once a window has more than one inked pixel for this many of the sensor's weights."""


def scatter_tables(grid: Cells) -> ScatterTables:
    """For each pixel offset, the cells that it feeds, and its weights from the four nearest whole fixations.

    Offset (dx, dy) has the number n = 2 ((dy + reach) (2 reach + 1) + dx + reach), and owns the entries
    from `starts[n]` to `starts[n + 2]`. A fixation on a whole pixel needs only those before `starts[n + 1]`.
    The tables start with the reach, and the most inked pixels for which scattering beats gathering.
    """
    count, side = grid.number, grid.side
    keys = (grid.rows * side + grid.columns) * count + grid.cells
    corners = np.array([0, 1, side, side + 1])[:, None] * count
    # A fixation between pixels blends the same table, moved to each of its four neighbours.
    merged, places = np.unique(keys + corners, return_inverse=True)
    weights = np.zeros((len(merged), 4), np.float32)
    weights[places.reshape(4, -1), np.arange(4)[:, None]] = grid.weights
    ranks = merged // count * 2 + (weights[:, 0] == 0)
    order = ranks.argsort(kind="stable")
    starts = np.searchsorted(ranks[order], np.arange(2 * side * side + 1)).astype(np.uint32)
    cells, limit = (merged % count)[order].astype(np.uint32), len(keys) // _WEIGHTS_PER_PIXEL
    return grid.reach, limit, starts, cells, weights[order].T.copy()


@kernel
def scatter(
    images: Array,
    sizes: Ints,
    panels: Ints,
    locations: Floats,
    reach: int,
    limit: int,
    starts: Array,
    cells: Array,
    weights: Floats,
    out: Floats,
    skipped: Ints,
) -> int:
    """Write the glimpses with up to `limit` inked pixels a channel. List and count the rest in `skipped`."""
    count, channels = out.shape[:2]
    words, samples = images.view(np.uint64), out.reshape(count, channels, -1)
    room = limit + 2 * reach + 2  # the limit is checked after each row
    numbers, values = np.empty(room, np.uint32), np.empty(room, np.float32)
    skips = 0
    sums, one = np.empty(samples.shape[2], np.float32), np.uint64(1)
    for i in range(count):
        panel = panels[i]
        if panel < 0:
            out[i].fill(0)
            continue
        if i and same_glimpse(panels, locations, i, i - 1):
            if skips and skipped[skips - 1] == i - 1:
                skipped[skips] = i
                skips += 1
                continue
            for c in range(channels):
                for k in range(len(sums)):
                    samples[i, c, k] = samples[i - 1, c, k]
            continue
        height, width = sizes[panel, 0], sizes[panel, 1]
        x, y, fx, fy = split_location(locations[i, 0], locations[i, 1], height, width)
        whole = fx == 0 and fy == 0
        w0, w1, w2, w3 = corner_shares(fx, fy)
        left, right = max(x - reach, 0), min(x + reach + 1, width)
        first, stop = np.uint64(left // 8), np.uint64((right + 7) // 8)
        for c in range(channels):
            found = 0
            for row in range(max(y - reach, 0), min(y + reach + 1, height)):
                origin, inked = (row - y + reach) * (2 * reach + 1) - x + reach, np.uint64(0)
                for word in range(first, stop):
                    inked |= words[panel, c, row, word]
                if not inked:
                    continue
                for word in range(first, stop):
                    if words[panel, c, row, word] != 0:
                        # All eight are written and the inked ones kept: a branch would be unpredictable.
                        for byte in range(8):
                            column = np.int64(word) * 8 + byte
                            value = images[panel, c, row, np.uint64(column)]
                            numbers[np.uint64(found)], values[np.uint64(found)] = 2 * (origin + column), value
                            found += (value != 0) & (left <= column) & (column < right)
                if found > limit:
                    break
            if found > limit:
                skipped[skips] = i
                skips += 1
                break
            sums.fill(0)
            for k in range(found):
                number, value = np.uint64(numbers[k]), values[k]
                if whole:
                    for e in range(starts[number], starts[number + one]):
                        sums[cells[e]] += value * weights[0, e]
                    continue
                for e in range(starts[number], starts[number + one + one]):
                    share = (weights[0, e] * w0 + weights[1, e] * w1) + (
                        weights[2, e] * w2 + weights[3, e] * w3
                    )
                    sums[cells[e]] += value * share
            for k in range(len(sums)):
                samples[i, c, k] = min(sums[k], np.float32(1))  # rounding can pass 1
    return skips

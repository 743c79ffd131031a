"""`LogPolarFine` on dense images: each cell sums weights × pixels, a vector at a time."""

import numpy as np

from gap_env.arrays import Array, Floats, Ints
from gap_env.jit import kernel
from gap_env.lanes import LANES, aligned_zeros, load, multiply_add, repeat, store, total
from gap_env.perception.sensors.fine_cells import Cells, corner_shares, same_glimpse, split_location

GatherTables = tuple[int, Ints, Ints, Array, Floats]


def gather_tables(grid: Cells) -> GatherTables:
    """Cover each cell with runs: `LANES` pixels side by side, with weight 0 where they leave the cell.

    Run r starts at `places[r]` in the flattened window and has `weights[r]`. A row of `boxes` holds a cell's
    number, its first run, the end of its runs, and its left, right, top and bottom, ends excluded. `spans`
    holds the first column and the end of the columns that runs read in each row of the window.
    """
    lines = grid.cells * grid.side + grid.rows
    steps, lanes = np.divmod(grid.columns - grid.columns[np.searchsorted(lines, lines)], LANES)
    opens = np.diff(lines * grid.side + steps, prepend=-1) != 0
    cells, rows, columns = grid.cells[opens], grid.rows[opens], (grid.columns - lanes)[opens]
    weights = aligned_zeros(len(cells))
    weights[opens.cumsum() - 1, lanes] = grid.weights

    numbers = np.unique(cells)  # a cell beyond the fovea has no entries
    starts = np.append(np.searchsorted(cells, numbers), len(cells))
    left, right = np.minimum.reduceat(columns, starts[:-1]), np.maximum.reduceat(columns, starts[:-1]) + LANES
    top, bottom = rows[starts[:-1]], rows[starts[1:] - 1] + 1
    boxes = np.stack([numbers, starts[:-1], starts[1:], left, right, top, bottom], 1)
    boxes = boxes[np.argsort(top + bottom, kind="stable")]  # going down the window keeps it in the cache

    spans = np.tile([grid.side, 0], (grid.side, 1))
    np.minimum.at(spans[:, 0], rows, columns)
    np.maximum.at(spans[:, 1], rows, columns + LANES)
    stride = (grid.side // LANES + 3) * LANES  # room for a run, and then a store, to pass the window's edge
    return stride, spans, boxes, (rows * stride + columns).astype(np.uint32), weights


@kernel
def gather(
    images: Array,
    sizes: Ints,
    panels: Ints,
    locations: Floats,
    chosen: Ints,
    stride: int,
    spans: Ints,
    boxes: Ints,
    places: Array,
    weights: Floats,
    out: Floats,
) -> None:
    """Write the glimpses whose numbers are in `chosen`.

    The image is first copied to a window of floats, shifted so that the fixation falls on a whole pixel.
    """
    channels, reach, plane = out.shape[1], len(spans) // 2, len(spans) * stride
    samples, one = out.reshape(len(out), channels, -1), np.float32(1)
    spare = np.empty(min(channels, 3) * plane + LANES, np.float32)
    window = spare[-np.int64(spare.ctypes.data) // 4 % LANES :]  # starts on a cache line
    margin = 0  # the tallest cell: one that touches the image reads no further from it
    for k in range(len(boxes)):
        margin = max(margin, boxes[k, 6] - boxes[k, 5])
    previous = -1
    for i in chosen:
        panel = panels[i]
        if previous >= 0 and same_glimpse(panels, locations, i, previous):
            for c in range(channels):
                for k in range(samples.shape[2]):
                    samples[i, c, k] = samples[previous, c, k]
            continue
        previous = i
        if len(boxes) < samples.shape[2]:
            samples[i].fill(0)
        height, width = sizes[panel, 0], sizes[panel, 1]
        x, y, fx, fy = split_location(locations[i, 0], locations[i, 1], height, width)
        left, top = reach - x, reach - y  # where the image starts in the window
        c = 0
        while c < channels:
            together = 3 if channels - c >= 3 else 1  # colours share each load of the weights
            for j in range(together):
                image, target = images[panel, c + j], window[j * plane :]
                _fill_window(image, height, width, left, top, fx, fy, stride, spans, margin, target)
            for k in range(len(boxes)):
                cell, first, stop = boxes[k, 0], boxes[k, 1], boxes[k, 2]
                if not (
                    left <= boxes[k, 4]
                    and boxes[k, 3] < left + width
                    and top <= boxes[k, 6]
                    and boxes[k, 5] < top + height
                ):
                    stop = first  # the cell is outside the image
                red = green = blue = repeat(0)
                if together == 3:
                    for run in range(first, stop):
                        place, shares = places[np.uint64(run)], load(weights, run * LANES)
                        red = multiply_add(shares, load(window, place), red)
                        green = multiply_add(shares, load(window, place + plane), green)
                        blue = multiply_add(shares, load(window, place + 2 * plane), blue)
                    samples[i, c + 1, cell] = min(total(green), one)  # rounding can pass 1
                    samples[i, c + 2, cell] = min(total(blue), one)
                else:
                    for run in range(first, stop):
                        place, shares = places[np.uint64(run)], load(weights, run * LANES)
                        red = multiply_add(shares, load(window, place), red)
                samples[i, c, cell] = min(total(red), one)
            c += together


@kernel
def _fill_window(
    image: Array,
    height: int,
    width: int,
    left: int,
    top: int,
    fx: float,
    fy: float,
    stride: int,
    spans: Ints,
    margin: int,
    window: Floats,
) -> None:
    """Write the image at (left − fx, top − fy), with zeros beside it and in `margin` rows above and below."""
    zero = repeat(0)
    for row in range(max(top - 1 - margin, 0), min(top + height + margin, len(spans))):
        start, first, stop, y = row * stride, spans[row, 0], spans[row, 1], row - top
        if not -1 <= y < height:
            for column in range(first // LANES * LANES, stop, LANES):
                store(window, start + column, zero)
            continue
        for column in range(first // LANES * LANES, min(left, stop), LANES):
            store(window, start + column, zero)
        for column in range(max(left + width, first), stop, LANES):
            store(window, start + column, zero)

        # A row beyond the image is replaced by its neighbour, with no share.
        w0, w1, w2, w3 = corner_shares(fx, fy)
        if y < 0:
            w0 = w1 = np.float32(0)
        if y + 1 == height:
            w2 = w3 = np.float32(0)
        upper, lower = max(y, 0), min(y + 1, height - 1)
        origin, first, stop = start + left, first - left, stop - left  # in the image's columns from here on
        if first <= -1 < stop:
            window[origin - 1] = w1 * image[upper, 0] + w3 * image[lower, 0]
        if first <= width - 1 < stop:
            window[origin + width - 1] = w0 * image[upper, width - 1] + w2 * image[lower, width - 1]
        first, stop = max(first, 0), min(stop, width - 1)
        if stop - first < LANES:
            for x in range(first, stop):
                above = w0 * image[upper, x] + w1 * image[upper, x + 1]
                window[origin + x] = above + w2 * image[lower, x] + w3 * image[lower, x + 1]
            continue
        for step in range(first, stop, LANES):
            x = min(step, stop - LANES)  # the last vector overlaps the one before
            a, b = upper * image.shape[1] + x, lower * image.shape[1] + x
            blend = multiply_add(repeat(w0), load(image, a), zero)
            if fx or fy:
                blend = multiply_add(repeat(w1), load(image, a + 1), blend)
                blend = multiply_add(repeat(w2), load(image, b), blend)
                blend = multiply_add(repeat(w3), load(image, b + 1), blend)
            store(window, origin + x, blend)

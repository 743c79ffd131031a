"""The paper's multi-scale sensor: concentric squares, each shrunk to the same size."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from gap_env.arrays import Array, Floats, Image, Ints
from gap_env.errors import InputError, require_count
from gap_env.jit import kernel
from gap_env.perception.coordinates import nearest_pixel
from gap_env.perception.sensors.base import Box, Disc, Sensor

_NARROW = 64
"""A region of up to this side is summed from its pixels in about the time that the rest of a step takes."""


@dataclass(frozen=True)
class MultiScale(Sensor):
    """The paper's multi-scale sensor: concentric squares, each averaged down to the same size.

    A glimpse's channels run over scales, then over the image's channels.

    Args:
        regions: The squares' sides in pixels, each a multiple of `size`.
        size: The side of a glimpse, in samples.
        normalise: Divide each coarse scale by its own maximum, as the authors' code does for grey images.
    """

    name = "multi-scale"
    regions: tuple[int, ...] = (15, 30, 45)
    """Sides in pixels, each a multiple of `size`. The authors' code uses (15, 60, 120)."""
    size: int = 15
    normalise: bool = False
    """Divide each coarse scale by its own maximum, as the authors' code does for grey images."""

    def __post_init__(self) -> None:
        require_count("The sensor's size", self.size)
        object.__setattr__(self, "regions", tuple(self.regions))
        if not self.regions or any(side < 1 or side % self.size for side in self.regions):
            raise InputError(f"Regions must be positive multiples of {self.size}, not {self.regions}.")

    @cached_property
    def _cells(self) -> Ints:
        return np.array([side // self.size for side in self.regions])

    def shape(self, channels: int) -> tuple[int, int, int]:
        return len(self.regions) * channels, self.size, self.size

    def prepare(self, image: Image) -> Array:
        """Return each channel's integral image, (channel, height + 1, width + 1). Sums may wrap around."""
        # An integral image may wrap around as long as one cell's sum fits, and fewer bytes read faster.
        dtype = np.uint16 if max(self.regions) <= 16 * self.size else np.uint32
        integrals = np.empty((len(image), image.shape[1] + 1, image.shape[2] + 1), dtype)
        for c, plane in enumerate(image):
            integrals[c] = cv2.integral(plane)
        return integrals

    def prepare_large(self, image: Image, stepped: bool) -> Array:
        """Return the plain image, or an integral image if glimpses are `stepped` and wide."""
        return self.prepare(image) if stepped and max(self.regions) > _NARROW else image

    def read(self, retinas: Array, sizes: Ints, panels: Ints, locations: Floats, out: Floats) -> None:
        read = _read_pixels if retinas.itemsize == 1 else _read
        read(retinas, sizes, panels, locations, self._cells, self.normalise, out)

    def footprint(self, x: float, y: float) -> list[Box | Disc]:
        return [Box.around(x, y, side) for side in self.regions]


@kernel
def _read(
    integrals: Array, sizes: Ints, panels: Ints, locations: Floats, cells: Ints, normalise: bool, out: Floats
) -> None:
    channels, size = integrals.shape[1], out.shape[2]
    samples, side = out.reshape(len(out), out.shape[1], -1), np.uint64(size)
    rows, columns = np.empty(size + 1, np.uint64), np.empty(size + 1, np.uint64)
    ends = np.empty((2, size + 1), integrals.dtype)
    # The sum of each column of cells from the top of the image down to each edge between rows.
    above, sums = np.empty((size + 1) * size, integrals.dtype), np.empty(size * size, integrals.dtype)
    below = above[size:]
    for i in range(len(out)):
        panel = panels[i]
        if panel < 0:
            out[i].fill(0)
            continue
        height, width = sizes[panel, 0], sizes[panel, 1]
        x, y = nearest_pixel(locations[i, 0], width), nearest_pixel(locations[i, 1], height)
        for scale in range(len(cells)):
            cell = cells[scale]
            left, top = x - cell * size // 2, y - cell * size // 2
            for k in range(size + 1):
                columns[k] = min(max(left + k * cell, 0), width)
            for c in range(channels):
                # Both ends of every row come first, so that the fetches from memory overlap.
                for j in range(size + 1):
                    rows[j] = min(max(top + j * cell, 0), height)
                    ends[0, j], ends[1, j] = (
                        integrals[panel, c, rows[j], columns[0]],
                        integrals[panel, c, rows[j], columns[size]],
                    )
                for j in range(size + 1):
                    row, start, before = rows[j], np.uint64(j) * side, ends[0, j]
                    for k in range(side):
                        after = integrals[panel, c, row, columns[np.uint64(k + 1)]]
                        above[start + k], before = after - before, after
                most = np.int64(1)
                for k in range(len(sums)):
                    sums[k] = below[k] - above[k]
                if normalise and cell > 1:
                    for k in range(len(sums)):
                        most = max(most, np.int64(sums[k]))
                else:
                    most = 255 * cell * cell
                for k in range(len(sums)):
                    samples[i, scale * channels + c, k] = np.float32(sums[k]) / np.float32(most)


@kernel
def _read_pixels(
    images: Array, sizes: Ints, panels: Ints, locations: Floats, cells: Ints, normalise: bool, out: Floats
) -> None:
    """As `_read`, without integral images, which take a pass over every pixel to make."""
    channels, size = images.shape[1], out.shape[2]
    columns, sums = np.empty(cells.max() * size, np.uint32), np.empty((size, size), np.uint32)
    for i in range(len(out)):
        panel = panels[i]
        if panel < 0:
            out[i].fill(0)
            continue
        height, width = sizes[panel, 0], sizes[panel, 1]
        x, y = nearest_pixel(locations[i, 0], width), nearest_pixel(locations[i, 1], height)
        # Both ends of every row come first, so that the fetches from memory overlap.
        reach = len(columns) // 2
        first, last = np.uint64(max(x - reach, 0)), np.uint64(min(x + reach, width - 1))
        for c in range(channels):
            for row in range(np.uint64(max(y - reach, 0)), np.uint64(min(y + reach + 1, height))):
                columns[0] += images[panel, c, row, first] + images[panel, c, row, last]
        for scale in range(len(cells)):
            cell = cells[scale]
            left, top = x - cell * size // 2, y - cell * size // 2
            source, target = np.uint64(max(left, 0)), np.uint64(max(-left, 0))
            count = np.uint64(min(left + cell * size, width) - max(left, 0))
            for c in range(channels):
                for j in range(size):
                    for k in range(cell * size):
                        columns[k] = 0
                    for row in range(max(top + j * cell, 0), min(top + (j + 1) * cell, height)):
                        for step in range(count):
                            columns[target + step] += images[panel, c, np.uint64(row), source + step]
                    for k in range(size):
                        sums[j, k] = columns[np.uint64(k * cell)]
                    for offset in range(1, cell):
                        for k in range(size):
                            sums[j, k] += columns[np.uint64(k * cell + offset)]
                most = max(int(sums.max()), 1) if normalise and cell > 1 else 255 * cell * cell
                for j in range(size):
                    for k in range(size):
                        out[i, scale * channels + c, j, k] = np.float32(sums[j, k]) / np.float32(most)

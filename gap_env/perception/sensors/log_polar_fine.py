"""An area-averaged log-polar sensor with sub-pixel fixations."""

import math
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real

import numpy as np

from gap_env.arrays import Array, Floats, Image, Ints
from gap_env.errors import InputError, require_count
from gap_env.jit import kernel
from gap_env.perception.sensors.base import Box, Disc, Sensor
from gap_env.perception.sensors.fine_cells import Cells, average_over, restrict_cells, split_location
from gap_env.perception.sensors.fine_gather import GatherTables, gather, gather_tables
from gap_env.perception.sensors.fine_scatter import ScatterTables, scatter, scatter_tables

POINTS = 12
"""A cell is averaged over this many angles × this many radii."""
MIN_FOVEA = 4
"""In pixels. A smaller fovea holds almost no interpolated sample."""


@dataclass(frozen=True)
class LogPolarFine(Sensor):
    """Each sample is the mean of the bilinearly interpolated image over one cell of a log-polar grid.

    A line never falls between samples, and turning or scaling a figure about the fixation shifts the glimpse
    along its rows or columns.

    Args:
        angles: The number of directions, which are a glimpse's rows.
        rings: The number of radii, which are its columns. They grow geometrically.
        inner: The radius of the middle of the first ring, in pixels.
        outer: That of the last ring.
        fovea: The distance from the fixation, in pixels, beyond which no pixel is read. Such pixels count as
            zero, like those outside the image, so the glimpse keeps its shape. `None` is no limit.
    """

    name = "log-polar-fine"
    angles: int = 32
    rings: int = 21
    inner: float = 2.0
    outer: float = 64.0
    fovea: float | None = None

    def __post_init__(self) -> None:
        require_count("The number of angles", self.angles)
        require_count("The number of rings", self.rings, 2)
        if not 0 < self.inner < self.outer:
            raise InputError(f"The radii must be 0 < inner < outer, not {self.inner} and {self.outer}.")
        if self.fovea is not None:
            if not (isinstance(self.fovea, Real) and MIN_FOVEA <= self.fovea < math.inf):
                raise InputError(
                    f'fovea must be a radius of at least {MIN_FOVEA} pixels, None or "auto", '
                    f"not {self.fovea!r}."
                )
            object.__setattr__(self, "fovea", float(self.fovea))

    @classmethod
    def from_side(cls, side: float) -> "LogPolarFine":
        """Return the sensor whose rings reach half way across images with this longer `side`, in pixels."""
        return cls(inner=cls.inner * side / 128, outer=cls.outer * side / 128)

    @property
    def radii(self) -> Array:
        return self.radius(np.arange(self.rings))

    def radius(self, ring: Array | float) -> Array:
        """Convert ring numbers to distances from the fixation.

        Args:
            ring: From 0. It may be a fraction: k + 0.5 is the outer border of ring k.

        Returns:
            The radius in pixels, in the shape of `ring`.
        """
        return np.asarray(self.inner * (self.outer / self.inner) ** (ring / (self.rings - 1)))

    def shape(self, channels: int) -> tuple[int, int, int]:
        return channels, self.angles, self.rings

    def prepare(self, image: Image) -> Array:
        """Return the image with rows padded to whole 8-byte words, so that `read` can skip blank ones."""
        spare = -image.shape[2] % 8
        return np.pad(image, ((0, 0), (0, 0), (0, spare))) if spare else image

    def read(self, retinas: Array, sizes: Ints, panels: Ints, locations: Floats, out: Floats) -> None:
        """Scatter where there is little ink and gather elsewhere. Each glimpse's own window decides which."""
        dense = np.empty(len(out), np.int64)
        if count := scatter(retinas, sizes, panels, locations, *_scatter_tables(self), out, dense):
            gather(retinas, sizes, panels, locations, dense[:count], *_gather_tables(self), out)

    def coverage(self, sizes: Ints, locations: Floats) -> Floats:
        """Compute how much of each cell lies inside the image and the fovea: the glimpse of a white image.

        Only the cells around an image's corner, which two of its edges cut, are approximate.

        Args:
            sizes: Each image's height and width, (n, 2).
            locations: A fixation on each, (n, 2), as (x, y) in [−1, 1].

        Returns:
            Shares from 0 to 1, (n, angles, rings).
        """
        if not np.shape(sizes) == np.shape(locations) == (len(locations), 2):
            raise InputError(
                f"Sizes and locations must both be (n, 2), not {np.shape(sizes)} and {np.shape(locations)}."
            )
        out = np.empty((len(locations), self.angles * self.rings), np.float32)
        sizes, locations = np.ascontiguousarray(sizes, np.int64), np.ascontiguousarray(locations, np.float32)
        _cover(sizes, locations, *_cumulative(self), out)
        return out.reshape(-1, self.angles, self.rings)

    def footprint(self, x: float, y: float) -> list[Box | Disc]:
        return [Disc(x, y, min(float(self.radius(self.rings - 0.5)), self.fovea or math.inf))]


@lru_cache(maxsize=128)
def _cells(sensor: LogPolarFine) -> Cells:
    within = (np.arange(POINTS) + 0.5) / POINTS - 0.5
    turns = np.exp(2j * np.pi * (np.arange(sensor.angles)[:, None] + within) / sensor.angles)
    radii = sensor.radius(np.arange(sensor.rings)[:, None] + within)
    points = turns[:, None, :, None] * radii[None, :, None, :]
    cells = average_over(points.reshape(-1, POINTS**2), int(radii.max()) + 2)
    return cells if sensor.fovea is None else restrict_cells(cells, sensor.fovea)


@lru_cache(maxsize=128)
def _scatter_tables(sensor: LogPolarFine) -> ScatterTables:
    return scatter_tables(_cells(sensor))


@lru_cache(maxsize=128)
def _gather_tables(sensor: LogPolarFine) -> GatherTables:
    return gather_tables(_cells(sensor))


@lru_cache(maxsize=128)
def _cumulative(sensor: LogPolarFine) -> tuple[Floats, Floats]:
    """Return each cell's cumulative weights, and the fraction of the cell that lies in the fovea.

    The first array holds a cell's fraction in the window's first n rows at [0, n], and in its first n columns
    at [1, n].
    """
    grid = _cells(sensor)
    sums = [
        np.bincount((lines + 1) * grid.number + grid.cells, grid.weights, (grid.side + 1) * grid.number)
        for lines in (grid.rows, grid.columns)
    ]
    before = np.reshape(sums, (2, grid.side + 1, grid.number)).cumsum(1)
    fractions = np.ascontiguousarray(before / before[:, -1:].clip(1e-12), np.float32)
    return fractions, (255 * before[0, -1]).clip(max=1).astype(np.float32)


@kernel
def _cover(sizes: Ints, locations: Floats, before: Floats, in_fovea: Floats, out: Floats) -> None:
    """Multiply each cell's share between the image's top and bottom by its share between the sides."""
    side = before.shape[1] - 1
    for i in range(len(out)):
        x, y, fx, fy = split_location(locations[i, 0], locations[i, 1], sizes[i, 0], sizes[i, 1])
        for k in range(out.shape[1]):
            out[i, k] = in_fovea[k]
        for axis, (pixel, fraction) in enumerate(((y, np.float32(fy)), (x, np.float32(fx)))):
            first = side // 2 - pixel
            stop = first + sizes[i, axis]
            a, b = before[axis, min(max(first, 0), side)], before[axis, min(max(stop, 0), side)]
            # Seen from the next whole pixel, the image starts and stops one line earlier.
            c, d = before[axis, min(max(first - 1, 0), side)], before[axis, min(max(stop - 1, 0), side)]
            for k in range(out.shape[1]):
                here, beside = b[k] - a[k], d[k] - c[k]
                out[i, k] *= here + fraction * (beside - here)

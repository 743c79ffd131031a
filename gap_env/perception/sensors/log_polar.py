"""The paper's log-polar sensor: OpenCV's `warpPolar` grid, nearest neighbour, on the blurred image."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gap_env.arrays import Array, Floats, Image, Ints
from gap_env.errors import require_count
from gap_env.jit import kernel
from gap_env.perception import blur
from gap_env.perception.coordinates import nearest_pixel
from gap_env.perception.sensors.base import Box, Disc, Sensor
from gap_env.perception.tiles import inked_tiles


@dataclass(frozen=True)
class LogPolar(Sensor):
    """The paper's log-polar sensor: single pixels, sampled ever more sparsely away from the fixation.

    A glimpse's rows are angles, and its columns are radii.

    Args:
        size: The number of angles, and of radii.
        radius: In pixels. Column k lies at `radius` ** (k / `size`) − 1.
        blur: Blur first and divide by the maximum, as the authors' code does for line drawings.
    """

    name = "log-polar"
    size: int = 21
    radius: int = 48
    blur: bool = True
    """Blur first and divide by the maximum, as the authors' code does for line drawings."""

    def __post_init__(self) -> None:
        require_count("The sensor's size", self.size)
        require_count("The sensor's radius", self.radius, 2)

    @property
    def radii(self) -> Array:
        return np.asarray(self.radius ** (np.arange(self.size) / self.size) - 1)

    @cached_property
    def _offsets(self) -> Array:
        """(2, sample): x and y from the fixation."""
        points = np.outer(np.exp(2j * np.pi * np.arange(self.size) / self.size), self.radii).ravel()
        return np.rint([points.real, points.imag]).astype(np.int32)

    def shape(self, channels: int) -> tuple[int, int, int]:
        return channels, self.size, self.size

    def prepare(self, image: Image) -> Array:
        """Return the image, blurred if `blur` is set, in a ring of zeros for samples outside it."""
        retina = np.zeros((len(image), image.shape[1] + 2, image.shape[2] + 2), np.uint8)
        if self.blur:
            blurred, peak = blur.blur(image, inked_tiles(image, blur.REACH), False)
            retina[:, 1:-1, 1:-1] = np.rint(blurred * np.float32(255 / peak))
        else:
            retina[:, 1:-1, 1:-1] = image
        return retina

    def read(self, retinas: Array, sizes: Ints, panels: Ints, locations: Floats, out: Floats) -> None:
        _read(retinas, sizes, panels, locations, self._offsets, out)

    def footprint(self, x: float, y: float) -> list[Box | Disc]:
        return [Disc(int(x + 0.5), int(y + 0.5), float(np.hypot(*self._offsets).max()))]


@kernel
def _read(retinas: Array, sizes: Ints, panels: Ints, locations: Floats, offsets: Array, out: Floats) -> None:
    count, channels, stride = len(out), retinas.shape[1], retinas.shape[3]
    pixels, samples = retinas.reshape(len(retinas), channels, -1), out.reshape(count, channels, -1)
    addresses = np.empty(offsets.shape[1], np.uint32)
    for i in range(count):
        panel = panels[i]
        if panel < 0:
            out[i].fill(0)
            continue
        height, width = sizes[panel, 0], sizes[panel, 1]
        x, y = nearest_pixel(locations[i, 0], width) + 1, nearest_pixel(locations[i, 1], height) + 1
        for k in range(len(addresses)):
            row = min(max(y + offsets[1, k], 0), height + 1)
            column = min(max(x + offsets[0, k], 0), width + 1)
            addresses[k] = row * stride + column
        for c in range(channels):
            for k in range(len(addresses)):
                samples[i, c, k] = pixels[panel, c, addresses[k]] * np.float32(1 / 255)

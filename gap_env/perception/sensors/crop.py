"""One patch at full resolution."""

from dataclasses import dataclass

import numpy as np

from gap_env.arrays import Array, Floats, Ints
from gap_env.errors import require_count
from gap_env.jit import kernel
from gap_env.perception.coordinates import nearest_pixel
from gap_env.perception.sensors.base import Box, Disc, Sensor


@dataclass(frozen=True)
class Crop(Sensor):
    """A square patch at full resolution, around the pixel nearest to the fixation.

    Args:
        size: Its side, in pixels.
    """

    name = "crop"
    size: int = 15

    def __post_init__(self) -> None:
        require_count("The crop's size", self.size)

    def shape(self, channels: int) -> tuple[int, int, int]:
        return channels, self.size, self.size

    def read(self, retinas: Array, sizes: Ints, panels: Ints, locations: Floats, out: Floats) -> None:
        _read(retinas, sizes, panels, locations, out)

    def footprint(self, x: float, y: float) -> list[Box | Disc]:
        return [Box.around(x, y, self.size)]


@kernel
def _read(images: Array, sizes: Ints, panels: Ints, locations: Floats, out: Floats) -> None:
    count, channels, size, _ = out.shape
    out.fill(0)
    for i in range(count):
        panel = panels[i]
        if panel < 0:
            continue
        height, width = sizes[panel, 0], sizes[panel, 1]
        left = nearest_pixel(locations[i, 0], width) - size // 2
        top = nearest_pixel(locations[i, 1], height) - size // 2
        source, target = np.uint64(max(left, 0)), np.uint64(max(-left, 0))
        columns = np.uint64(min(left + size, width) - max(left, 0))
        for c in range(channels):
            for y in range(max(top, 0), min(top + size, height)):
                for x in range(columns):
                    out[i, c, y - top, target + x] = images[panel, c, y, source + x] * np.float32(1 / 255)

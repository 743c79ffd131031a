"""From linear light to a panel."""

import numpy as np

from gap_env.arrays import Floats, Image
from gap_env.jit import kernel

_LINEAR = np.linspace(0, 1, 4096)
_ENCODED = np.where(_LINEAR < 0.0031308, 12.92 * _LINEAR, 1.055 * _LINEAR ** (1 / 2.4) - 0.055)
_TABLE = np.round(255 * _ENCODED).astype(np.uint8)


def encode(light: Floats) -> Image:
    """Convert linear light (row, column, 3) to an sRGB image, uint8 (3, row, column)."""
    return _look_up(light, _TABLE)


@kernel
def _look_up(light: Floats, table: Image) -> Image:
    height, width, channels = light.shape
    image, top = np.empty((channels, height, width), np.uint8), len(table) - 1
    for y in range(height):
        for x in range(width):
            for c in range(channels):
                image[c, y, x] = table[min(max(int(light[y, x, c] * top + 0.5), 0), top)]
    return image

"""Locations are (x, y) in [−1, 1], x right and y down; ±1 are the centres of the outermost pixels."""

import numpy as np

from gap_env.arrays import Array, Floats
from gap_env.jit import kernel


@kernel
def to_pixel(coordinate: float, length: int) -> float:
    """Convert one coordinate of a location to pixels.

    Args:
        coordinate: x or y, in [−1, 1].
        length: The image's width for x, or its height for y.

    Returns:
        The position from 0 to `length` − 1, not rounded.
    """
    return (coordinate + 1.0) * 0.5 * (length - 1)


@kernel
def nearest_pixel(coordinate: float, length: int) -> int:
    """Find the pixel on which one coordinate of a location falls.

    Args:
        coordinate: x or y, in [−1, 1].
        length: The image's width for x, or its height for y.

    Returns:
        The column or row. Halves round up.
    """
    return int(to_pixel(coordinate, length) + 0.5)


@kernel
def to_locations(pixels: Array, height: int, width: int) -> Floats:
    """Convert pixel positions to locations.

    Args:
        pixels: (position, 2), as (x, y). They may lie between pixels.
        height: The image's, in pixels.
        width: Likewise.

    Returns:
        float32 (position, 2), as (x, y), in [−1, 1] for positions inside the image.
    """
    locations = np.empty((len(pixels), 2), np.float32)
    for i in range(len(pixels)):
        locations[i, 0] = pixels[i, 0] * (2 / max(width - 1, 1)) - 1
        locations[i, 1] = pixels[i, 1] * (2 / max(height - 1, 1)) - 1
    return locations

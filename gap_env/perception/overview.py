"""The reduced copy of a large image, on which agents choose where to look."""

import cv2
import numpy as np

from gap_env.arrays import Image

OVERVIEW = 512
"""The longest side that an agent sees. Locations are relative, so they carry over to the full image."""


def overview_size(height: int, width: int) -> tuple[int, int]:
    """Return an overview's (height, width): both divided by the least whole factor that fits `OVERVIEW`."""
    factor = -(-max(height, width) // OVERVIEW)
    return -(-height // factor), -(-width // factor)


def overview(image: Image) -> Image:
    """Return an image (channel, height, width) shrunk to its `overview_size`, or itself if it is small."""
    return resized(image, *overview_size(*image.shape[1:]))


def resized(image: Image, height: int, width: int) -> Image:
    """Return an image (channel, row, column) at this height and width, by averaging over each new pixel."""
    if image.shape[1:] == (height, width):
        return image
    return np.array([cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA) for plane in image])

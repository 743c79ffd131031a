"""What an agent may know of a panel beyond its glimpses. Of a large panel, these are given the overview."""

from collections.abc import Callable

import numpy as np

from gap_env.arrays import Floats, Image
from gap_env.perception.overview import resized
from gap_env.perception.retina import compute_contrast_map
from gap_env.perception.saliency_model import SaliencyModel

THUMBNAIL = 32
PEAKS = 32


def full(model: SaliencyModel, image: Image) -> Floats:
    """The image itself, from 0 to 1."""
    return image * np.float32(1 / 255)


def thumbnail_of(image: Image) -> Image:
    """The image, averaged down to a small square."""
    return resized(image, THUMBNAIL, THUMBNAIL)


def thumbnail(model: SaliencyModel, image: Image) -> Floats:
    """`thumbnail_of` the image, from 0 to 1."""
    return full(model, thumbnail_of(image))


def saliency(model: SaliencyModel, image: Image) -> Floats:
    """The saliency map, scaled to a maximum of 1."""
    values = model.map(image)[None]
    return values / (values.max() or np.float32(1))


def compute_retinal_source(model: SaliencyModel, image: Image) -> Floats:
    """Return the contrast map of `image`, which each step pools around the gaze."""
    return compute_contrast_map(image)


def peaks(model: SaliencyModel, image: Image) -> Floats:
    """The paper's first fixations, (peak, 3): x, y, and saliency as a share of the first's."""
    rows = np.empty((PEAKS, 3), np.float32)
    rows[:, :2], strengths = model.fixations(image, PEAKS)
    rows[:, 2] = strengths / (strengths[0] or 1)
    return rows


PERIPHERIES: dict[str, Callable[[SaliencyModel, Image], Floats]] = {
    "retinal": compute_retinal_source,
    "thumbnail": thumbnail,
    "saliency": saliency,
    "full": full,
}

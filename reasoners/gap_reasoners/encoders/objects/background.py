"""How plain an image's background is. The object encoder is made for plain ones."""

import numpy as np

from gap_env.arrays import Image
from gap_env.perception.overview import resized

_SIDE = 48
"""Images are averaged down to this size first, which removes noise and compression artefacts."""
_TOLERANCE = 7
"""The levels by which a pixel of the background may differ from a smooth shading, in any channel."""
_FIT_ITERATIONS = 6


def measure_background_fraction(image: Image) -> float:
    """Return the fraction of `image` (channel, height, width) that one quadratic shading explains.

    The border counts as much as the whole image, since objects seldom lie there.
    """
    pixels = resized(image, _SIDE, _SIDE).reshape(len(image), -1).T.astype(float)
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-1, 1, _SIDE)] * 2))
    basis = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    is_border = np.maximum(abs(x), abs(y)) > 0.9
    errors = np.abs(pixels - np.median(pixels[is_border], 0)).max(1)
    for _ in range(_FIT_ITERATIONS):  # reweighted least squares, so that the objects do not pull the fit
        weights = 1 / (1 + errors[:, None])
        coefficients = np.linalg.lstsq(basis * weights, pixels * weights)[0]
        errors = np.abs(pixels - basis @ coefficients).max(1)
    return float((errors[is_border] < _TOLERANCE).mean() + (errors < _TOLERANCE).mean()) / 2

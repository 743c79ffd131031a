"""The saliency model of Itti, Koch and Niebur (1998)."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from gap_env.arrays import Array, Floats, Image

# The paper has centres at levels 2 to 4 and surrounds 3 or 4 levels coarser, for images 640 pixels wide.
# Counted here from half resolution, these end at 2×2 for a 128-pixel image.
_CENTRES = (0, 1, 2)
_SURROUNDS = (2, 3)
_LEVELS = max(_CENTRES) + max(_SURROUNDS) + 1
_FLAT = 1e-4  # a map that stays below this is rounding error, which normalising would blow up
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def _gabor(degrees: int) -> Array:
    """An even filter that gives zero on a uniform patch."""
    taps = cv2.getGaborKernel((7, 7), 1.6, np.radians(degrees), 4.0, 1.0, 0.0)
    taps = taps - np.mean(taps, dtype=np.float64)
    return np.asarray(taps / np.abs(taps).sum(), np.float32)


_GABORS = tuple(_gabor(degrees) for degrees in (0, 45, 90, 135))


@dataclass(frozen=True)
class IttiKoch:
    """Centre-surround contrast in intensity, colour and orientation. Features with few peaks count most."""

    def __call__(self, image: Image) -> Floats:
        planes = [cv2.pyrDown(plane / np.float32(255)) for plane in np.ascontiguousarray(image)]
        intensity = _pyramid(np.mean(planes, axis=0))
        conspicuity = [
            _contrast(intensity),
            sum(_normalise(_contrast(_oriented(intensity, g))) for g in _GABORS),
        ]
        if len(planes) == 3:
            conspicuity.append(sum(_contrast(_pyramid(plane)) for plane in _opponents(planes, intensity[0])))
        saliency = np.mean([_normalise(np.asarray(each)) for each in conspicuity], axis=0)
        return np.asarray(_enlarge(saliency, image[0]), np.float32)


def _pyramid(plane: Array) -> list[Array]:
    levels = [plane]
    while len(levels) < _LEVELS:
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def _enlarge(plane: Array, finer: Array) -> Array:
    """Up one level. Unlike resizing, this keeps the alignment that `pyrDown` has."""
    return cv2.pyrUp(plane, dstsize=finer.shape[::-1])


def _oriented(pyramid: Sequence[Array], taps: Array) -> list[Array]:
    return [np.abs(cv2.filter2D(level, -1, taps)) for level in pyramid]


def _opponents(planes: Sequence[Array], intensity: Array) -> tuple[Array, Array]:
    """Red against green, and blue against yellow. Hue is not perceived where it is dark."""
    gain = (intensity > intensity.max() / 10) / np.maximum(intensity, _FLAT)
    r, g, b = (plane * gain for plane in planes)
    tuned = r - (g + b) / 2, g - (r + b) / 2, b - (r + g) / 2, np.minimum(r, g) - b
    red, green, blue, yellow = np.maximum(tuned, 0)
    return red - green, blue - yellow


def _contrast(pyramid: Sequence[Array]) -> Array:
    """The sum of the six normalised centre-surround maps, at the finest level."""
    total = np.zeros_like(pyramid[max(_CENTRES) + 1])
    for centre in reversed(_CENTRES):
        total = _enlarge(total, pyramid[centre])
        for distance in _SURROUNDS:
            surround = pyramid[centre + distance]
            for finer in reversed(pyramid[centre : centre + distance]):
                surround = _enlarge(surround, finer)
            total += _normalise(cv2.absdiff(pyramid[centre], surround))
    return total


def _normalise(plane: Array) -> Array:
    """The paper's N: scale to a peak of 1, then by that peak's squared lead over the others' mean."""
    peak = float(plane.max())
    if peak < _FLAT:
        return np.zeros_like(plane)
    maxima = plane[plane >= cv2.dilate(plane, _NEIGHBOURS)]
    # Ripples are not peaks. Nor is a tie with the highest: two equal objects would erase each other.
    others = maxima[(maxima > peak / 10) & (maxima < peak * (1 - _FLAT))]
    lead = 1 - float(others.sum()) / (peak * max(len(others), 1))
    return plane * (lead**2 / peak)

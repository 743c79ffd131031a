"""Winner-take-all with inhibition of return."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gap_env.arrays import Floats, Ints
from gap_env.errors import InputError
from gap_env.jit import kernel
from gap_env.perception.coordinates import to_locations
from gap_env.perception.tiles import largest


@dataclass(frozen=True)
class Inhibition:
    """Inhibition of return: what a fixation does to the saliency around it.

    Args:
        radius: Of the disc that is set to zero, in pixels.
        soft: If given, the sharpness of a smooth mask that lasts. The disc then covers the previous fixation
            only.
    """

    radius: float = 7.44
    """Of the hard mask, in pixels. The authors' code uses 7.44 or 5.46; their paper says 5."""
    soft: float | None = None
    """With a value k (the authors' is 112.5), saliency is multiplied by 1 − exp(−(k d²)²), d being the
    distance between locations, and the hard mask covers the previous fixation only."""

    def __post_init__(self) -> None:
        if not self.radius >= 0 or not (self.soft is None or self.soft > 0):
            raise InputError(f"Inhibition needs a radius of 0 or more and a positive `soft`, not {self}.")

    def remaining(self, pixels: Ints, height: int, width: int) -> Floats:
        """Compute the lasting inhibition after some fixations, for drawing.

        Args:
            pixels: The fixations (fixation, 2), as whole (x, y).
            height: The map's, in pixels.
            width: Likewise.

        Returns:
            The share of each pixel's saliency that is left, (height, width), from 0 to 1.
        """
        share = np.ones((height, width), np.float32)
        for x, y in pixels:
            _inhibit(share, np.empty(height, np.float32), _masks(self, height, width)[0], x, y)
        return share


def winner_take_all(saliency: Floats, count: int, inhibition: Inhibition) -> tuple[Floats, Floats]:
    """Fixate a map's maximum, inhibit around it, and repeat.

    Among equal maxima the one nearest the previous fixation wins. The walk starts at the bottom right corner,
    and returns there once the map is all zero.

    Args:
        saliency: A non-negative float32 map (height, width). It is inhibited in place.
        count: The number of fixations.
        inhibition: What each does to the map.

    Returns:
        Their locations (count, 2), as (x, y) in [−1, 1], and the saliency that each had when it won.
    """
    lasting, passing = _masks(inhibition, *saliency.shape)
    pixels, strengths = _walk(saliency, count, lasting, passing)
    return to_locations(pixels, *saliency.shape), strengths


@lru_cache(maxsize=64)
def _masks(inhibition: Inhibition, height: int, width: int) -> tuple[Floats, Floats]:
    """The mask that lasts, and the one that covers the previous fixation only (empty if there is none)."""
    reach = int(inhibition.radius)
    dy, dx = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    hard = (dx**2 + dy**2 > inhibition.radius**2).astype(np.float32)
    if inhibition.soft is None:
        return hard, np.empty((0, 0), np.float32)
    # Past k d² = 4.5 the soft mask is 1 to single precision.
    reach = int(min((4.5 / inhibition.soft) ** 0.5 / 2, 1) * max(height, width))
    dy, dx = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    squared = (2 * dx / max(width - 1, 1)) ** 2 + (2 * dy / max(height - 1, 1)) ** 2
    return (1 - np.exp(-((inhibition.soft * squared) ** 2))).astype(np.float32), hard


@kernel
def _inhibit(saliency: Floats, row_maxima: Floats, mask: Floats, x: int, y: int) -> None:
    height, width = saliency.shape
    reach = len(mask) // 2
    left, right = max(x - reach, 0), min(x + reach + 1, width)
    target, source = np.uint64(left), np.uint64(left - x + reach)
    top, bottom = max(y - reach, 0), min(y + reach + 1, height)
    for row in range(top, bottom):
        for i in range(np.uint64(right - left)):
            saliency[np.uint64(row), target + i] *= mask[np.uint64(row - y + reach), source + i]
    _find_row_maxima(saliency, row_maxima, top, bottom)


@kernel
def _find_row_maxima(saliency: Floats, row_maxima: Floats, top: int, bottom: int) -> None:
    """As `largest` on each row, without the cost of making a view of each."""
    bits, best_bits = saliency.view(np.int32), row_maxima.view(np.int32)
    for row in range(np.uint64(top), np.uint64(bottom)):
        best = np.int32(0)
        for column in range(saliency.shape[1]):
            best = max(best, bits[row, column])
        best_bits[row] = best


@kernel
def _winner(saliency: Floats, row_maxima: Floats, x: int, y: int) -> tuple[int, int, float]:
    height, width = saliency.shape
    best = largest(row_maxima)
    winner_x, winner_y, nearest = width - 1, height - 1, np.inf
    if best > 0:
        for row in range(height):
            if row_maxima[row] == best:
                for column in range(width):
                    if saliency[row, column] == best and (column - x) ** 2 + (row - y) ** 2 < nearest:
                        winner_x, winner_y, nearest = column, row, (column - x) ** 2 + (row - y) ** 2
    return winner_x, winner_y, best


@kernel
def _walk(saliency: Floats, count: int, lasting: Floats, passing: Floats) -> tuple[Ints, Floats]:
    """Keeping each row's maximum means that a fixation touches only the rows that it inhibits."""
    height, width = saliency.shape
    pixels, strengths = np.empty((count, 2), np.int64), np.empty(count, np.float32)
    row_maxima = np.empty(height, np.float32)
    _find_row_maxima(saliency, row_maxima, 0, height)
    x, y = width - 1, height - 1
    for t in range(count):
        seen, seen_maxima = saliency, row_maxima
        if t > 0 and len(passing) > 0:
            seen, seen_maxima = saliency.copy(), row_maxima.copy()
            _inhibit(seen, seen_maxima, passing, x, y)
        x, y, strengths[t] = _winner(seen, seen_maxima, x, y)
        pixels[t, 0], pixels[t, 1] = x, y
        _inhibit(saliency, row_maxima, lasting, x, y)
    return pixels, strengths

"""Plain image moments of each object. They keep small differences that a learned code smooths over.

A cell's mass is its contrast with the ground. Blur hardly changes the moments, so neither does the aim.
"""

import numpy as np

from gap_env.arrays import Floats
from gap_env.jit import kernel
from gap_reasoners.encoders.geometry import decay
from gap_reasoners.encoders.objects.views import ANGLES, CELLS, CROP_RINGS, CROP_SPAN, STRONGEST, unrooted

BANDS, ORDERS = 3, 10
"""The mass is split into this many soft rings about its centroid, each kept as its lowest harmonics."""
WIDTH = 2 * BANDS * ORDERS + 4
_MIDDLES, _SOFTNESS = np.array([0.4, 1.0, 1.6], np.float32), 0.4
"""Of the rings, in units of the mass's spread."""
_GAINS = np.exp(-((np.arange(ORDERS) / 6) ** 2) / 2) * np.where(np.arange(ORDERS), 1, 0.7)
_GAINS = np.tile(_GAINS.repeat(2), BANDS).astype(np.float32)
_XS, _YS = CELLS.real.astype(np.float32), CELLS.imag.astype(np.float32)
_MARGIN, _FADE = 0.2, 0.2
"""Mass counts fully up to this share of the radius past the object's reach, and then fades over this much."""
_FAINT = 0.2
"""Cells below this level are ground. It is a contrast of about 2% of the greatest."""
_f = np.float32


def measure_moments(planes: Floats, extents: Floats, radii: Floats) -> Floats:
    """The moments of the object in each crop.

    Args:
        planes: The crops, as `crop_planes` gives them.
        extents: How far each object reaches in each direction, as a share of its radius.
        radii: The radius that each crop was made with.

    Returns:
        A row for each: harmonics (band, order, 2) of length 1, which a turn shifts as it does a shape's; the
        logarithm of the mass's spread; the two components of its elongation; and its mean density.
    """
    moments = np.zeros((len(planes), WIDTH), np.float32)
    _measure(planes, extents, _XS, _YS, _MIDDLES, moments)
    harmonics = moments[:, :-4] * _GAINS
    moments[:, :-4] = harmonics / np.linalg.norm(harmonics, axis=1, keepdims=True).clip(1e-9)
    moments[:, -4] = np.log(moments[:, -4] * radii)
    return moments


@kernel
def _measure(
    planes: Floats, extents: Floats, xs: Floats, ys: Floats, middles: Floats, moments: Floats
) -> None:
    cells, waves = np.empty((ANGLES * CROP_RINGS, 3), _f), np.empty(2 * ORDERS, _f)
    for b in range(len(planes)):
        filled, out = cells[: _masses(planes[b], extents[b], xs, ys, cells)], moments[b]
        total, across, down, square = _f(1e-6), _f(0), _f(0), _f(1e-6)
        for k in range(len(filled)):
            mass, x, y = filled[k, 0], filled[k, 1], filled[k, 2]
            total, across, down = total + mass, across + mass * x, down + mass * y
            square += mass * (x * x + y * y)
        across, down = across / total, down / total
        spread = np.sqrt(max(square / total - across * across - down * down, _f(1e-3)))
        for k in range(len(filled)):
            mass, x, y = (
                filled[k, 0] / total,
                (filled[k, 1] - across) / spread,
                (filled[k, 2] - down) / spread,
            )
            out[-3] += mass * (x * x - y * y)
            out[-2] += mass * _f(2) * x * y
            # The harmonics fade towards the centroid, where a direction means little.
            distance, soft = np.sqrt(x * x + y * y), np.sqrt(x * x + y * y + _f(0.03))
            x, y, real, imaginary = x / soft, -y / soft, _f(1), _f(0)
            for order in range(ORDERS):
                waves[2 * order], waves[2 * order + 1] = real, imaginary
                real, imaginary = real * x - imaginary * y, real * y + imaginary * x
            for band in range(BANDS):
                weight = mass * decay((distance - middles[band]) ** 2 * _f(0.5 / _SOFTNESS**2))
                for n in range(2 * ORDERS):
                    out[np.uint64(2 * ORDERS * band + n)] += weight * waves[n]
        out[-4], out[-1] = spread, total * _f(2 * CROP_SPAN / (ANGLES * CROP_RINGS))


@kernel
def _masses(planes: Floats, extents: Floats, xs: Floats, ys: Floats, cells: Floats) -> int:
    """Write the mass, x and y of each cell of a crop that is part of its object, and return how many."""
    count = 0
    for a in range(ANGLES):
        reach = _f(0.3)
        for aside in range(-2, 3):
            reach = max(reach, min(extents[(a + aside) % ANGLES], _f(1)))
        for r in range(CROP_RINGS):
            level, distance = planes[a, STRONGEST * CROP_RINGS + r], xs[r]
            share = min((reach + _f(_MARGIN + _FADE) - distance) / _f(_FADE), _f(1))
            if level > _FAINT and share > 0:
                cells[count, 0] = unrooted(level) * share * distance
                cells[count, 1], cells[count, 2] = xs[a * CROP_RINGS + r], ys[a * CROP_RINGS + r]
                count += 1
    return count

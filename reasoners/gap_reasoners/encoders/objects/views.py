"""Glimpses, and crops about objects, as the polar planes that the encoder's networks read.

Lengths are in units of half the sensor's inner radius. With the default sensor, an image is 128 units wide.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeGuard

import numpy as np

from gap_env.arrays import Array, Floats, Ints
from gap_env.jit import kernel
from gap_env.perception.sensors import LogPolarFine, Sensor

ANGLES, RINGS, INNER, OUTER = 32, 21, 2.0, 64.0
CROP_RINGS, CROP_SPAN = 16, 1.5
"""A crop has evenly spaced rings, out to this many times the object's radius."""
PLANES = 5
"""Red, green and blue as they differ from the ground, the greatest of those, and how well a cell was seen."""
STRONGEST = 3
"""The plane of the greatest difference."""
TINTS = 4
"""Beside its planes, a crop keeps its ground's colour and the contrast by which it was divided."""
CELLS = np.outer(
    np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES), (np.arange(CROP_RINGS) + 0.5) / CROP_RINGS * CROP_SPAN
).ravel()
"""The middles of a crop's cells, as complex numbers and for a radius of 1."""

_STEPS, _UNSEEN = 16, 70
_RING_AT = np.asarray(
    np.log(np.maximum(np.arange(_UNSEEN * _STEPS + 1) / _STEPS, INNER) / INNER)
    / np.log(OUTER / INNER)
    * (RINGS - 1),
    np.float32,
)
"""The ring at each distance from a fixation, in steps of a sixteenth of a unit."""
_POINTS = np.concatenate(
    [
        np.outer(
            np.exp(2j * np.pi * (np.arange(ANGLES) + aside) / ANGLES),
            (np.arange(CROP_RINGS) + outward) / CROP_RINGS * CROP_SPAN,
        ).ravel()
        for aside, outward in ((-0.25, 0.25), (0.25, 0.75), (0.25, 0.25), (-0.25, 0.75))
    ]
)
_XS, _YS = _POINTS.real.astype(np.float32), _POINTS.imag.astype(np.float32)
"""Where a crop of radius 1 is sampled: four times over, at four points of each cell."""
_SMALL = 20
"""Up to this radius, the first two points of a cell are enough."""
_f = np.float32


def readable(sensor: Sensor) -> TypeGuard[LogPolarFine]:
    """Whether the encoder can read this sensor's glimpses: it is the default one, at any scale."""
    return isinstance(sensor, LogPolarFine) and bool(
        (sensor.angles, sensor.rings) == (ANGLES, RINGS)
        and np.isclose(sensor.outer / sensor.inner, OUTER / INNER)
    )


class Views(NamedTuple):
    """The glimpses of several panels, one after another."""

    what: Floats  # (glimpse, channel, angle, ring)
    coverage: Floats  # (glimpse, angle, ring): the share of each cell that lies in the image
    places: Floats  # (glimpse, 2), in units from the image's middle
    starts: Ints  # (panel + 1,): where each panel's glimpses begin
    foveas: Floats  # (panel,): the distance from a fixation beyond which nothing was read, in units

    @classmethod
    def of(cls, sensor: LogPolarFine, what: Floats, where: Floats, sizes: Ints, counts: Ints) -> "Views":
        """`sizes` is each panel's height and width in pixels, and `counts` its number of glimpses."""
        sizes = np.repeat(sizes, counts, 0)
        places = np.asarray(where * (sizes[:, ::-1] - 1) / sensor.inner, np.float32)
        foveas = np.full(len(counts), min(INNER * (sensor.fovea or np.inf) / sensor.inner, _UNSEEN), _f)
        return cls(what, sensor.coverage(sizes, where), places, np.append(0, np.cumsum(counts)), foveas)

    @classmethod
    def concatenate(cls, parts: Sequence["Views"]) -> "Views":
        """Return the panels of all `parts` as one batch. Their foveas may differ."""
        what, coverage, places, starts, foveas = zip(*parts, strict=True)
        counts = np.concatenate([np.diff(panel_starts) for panel_starts in starts])
        arrays = what, coverage, places, ([0], counts.cumsum()), foveas
        return cls._make(map(np.concatenate, arrays))

    @property
    def panels(self) -> Ints:
        """Of each glimpse."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def glimpse_planes(views: Views, glimpses: Ints) -> Floats:
    """Return the planes (glimpse, angle, plane × ring) of the `glimpses` with these indices."""
    planes = np.empty((len(glimpses), ANGLES, PLANES * RINGS), np.float32)
    foveas = views.foveas[np.searchsorted(views.starts, glimpses, "right") - 1]
    ring_counts = np.minimum(_RING_AT[(foveas * _STEPS).astype(int)].astype(int) + 1, RINGS)
    what = views.what.reshape(*views.what.shape[:2], -1)
    _glimpse_planes(what, views.coverage.reshape(len(what), -1), glimpses, ring_counts, planes)
    return planes


def crop_planes(views: Views, panels: Ints, boxes: Floats) -> tuple[Floats, Floats]:
    """Planes (box, angle, plane × ring) and tints (box, tint) about boxes of x, y and radius.

    Each point is read from the glimpse that was fixated nearest to it, so more glimpses give a sharper crop.
    """
    planes = np.empty((len(boxes), ANGLES, PLANES * CROP_RINGS), np.float32)
    tints = np.empty((len(boxes), TINTS), np.float32)
    _crop_planes(*views, panels, boxes, _XS, _YS, _RING_AT, planes, tints)
    return planes, tints


@kernel
def _glimpse_planes(
    what: Floats, coverage: Floats, glimpses: Ints, ring_counts: Ints, planes: Floats
) -> None:
    tints = np.empty(TINTS, np.float32)
    for i, g in enumerate(glimpses):
        # A small fovea's outermost rings are the least likely to lie on the fixated object.
        rim = 6 if ring_counts[i] > 17 else min(3, ring_counts[i])
        _contrast(what[g], coverage[g], coverage[g], ring_counts[i] - rim, rim, planes[i], tints)


@kernel
def _contrast(
    values: Floats, seen: Floats, quality: Floats, first_ring: int, rim: int, planes: Floats, tints: Floats
) -> None:
    """Subtract the background, the median of `rim` rings from `first_ring`, and scale to a range of 1."""
    channels, cells = values.shape
    rings = cells // ANGLES
    levels, weights = np.empty((2, ANGLES * rim), np.float32)
    differences, greatest = np.empty((3, cells), np.float32), np.zeros(cells, np.float32)
    for c in range(channels):
        for a in range(ANGLES):
            for r in range(rim):
                cell = np.uint64(a * rings + first_ring + r)
                levels[np.uint64(a * rim + r)], weights[np.uint64(a * rim + r)] = values[c, cell], seen[cell]
        ground = tints[c] = _median(levels, weights)
        for k in range(cells):
            differences[c, k] = values[c, k] - ground * seen[k]
            greatest[k] = max(greatest[k], abs(differences[c, k]))
    contrast = _f(0.02)
    for k in range(cells):
        contrast = max(contrast, greatest[k])
    gain = _f(1) / contrast
    for c in range(channels):
        for k in range(cells):
            differences[c, k] = _root(differences[c, k] * gain)
    for k in range(cells):
        greatest[k] = _root(greatest[k] * gain)
    for c in range(channels, 3):
        tints[c] = tints[0]
    tints[3] = contrast
    for plane in range(PLANES):
        source = greatest if plane == 3 else quality if plane == 4 else differences[min(plane, channels - 1)]
        for a in range(ANGLES):
            for r in range(rings):
                planes[a, np.uint64(plane * rings + r)] = source[np.uint64(a * rings + r)]


@kernel
def _root(value: np.float32) -> np.float32:
    """A signed square root that is smooth at 0. It lifts thin lines, which coarse cells dilute."""
    return _f(_f(2) * value / np.sqrt(abs(value) + _f(0.03)))


@kernel
def unrooted(level: np.float32) -> np.float32:
    """The share of the greatest contrast that a plane's level stands for, if that is not negative."""
    half = level * _f(0.5)
    return _f(half * (half + np.sqrt(half * half + _f(0.12))) * _f(0.5))


@kernel
def _median(sums: Floats, weights: Floats) -> np.float32:
    """Close to the weighted median of `sums` / `weights`, by Weiszfeld's iteration from the mean."""
    pulls, level = np.ones(len(sums), np.float32), _f(0)
    for _ in range(6):
        above = below = _f(1e-9)
        for k in range(len(sums)):
            above, below = above + pulls[k] * sums[k], below + pulls[k] * weights[k]
        level = above / (below + _f(1e-3))
        if level < 1e-4:
            break
        for k in range(len(sums)):
            pulls[k] = weights[k] / (abs(sums[k] - level * weights[k]) + _f(0.002))
    return level


@kernel
def _turns(x: np.float32, y: np.float32) -> np.float32:
    """The angle of a point, in turns from 0 to 1, to within 1e-4. Unlike `atan2`, it vectorises."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + _f(1e-9))
    square = ratio * ratio
    turns = ratio * (_f(0.158416) + square * (_f(-0.045947) + square * _f(0.012627)))
    turns = _f(0.25) - turns if abs(y) > abs(x) else turns
    turns = _f(0.5) - turns if x < 0 else turns
    return _f(1) - turns if y < 0 else turns


@kernel
def _crop_planes(
    what: Floats,
    coverage: Floats,
    places: Floats,
    starts: Ints,
    foveas: Floats,
    panels: Ints,
    boxes: Floats,
    xs: Floats,
    ys: Floats,
    ring_at: Array,
    planes: Floats,
    tints: Floats,
) -> None:
    channels, cells, area = what.shape[1], ANGLES * CROP_RINGS, np.uint64(ANGLES * RINGS)
    samples, covered, one = what.reshape(-1), coverage.reshape(-1), np.uint64(1)
    distances, angles, sources = np.empty(cells, _f), np.empty(cells, _f), np.zeros(cells, np.int32)
    values, seen, quality = np.empty((channels, cells), _f), np.empty(cells, _f), np.empty(cells, _f)
    for b in range(len(boxes)):
        first, radius, fovea = starts[panels[b]], boxes[b, 2], foveas[panels[b]]
        offsets, passes = boxes[b, :2] - places[first : starts[panels[b] + 1]], 2 if radius <= _SMALL else 4
        candidates = find_source_glimpses(offsets, radius, fovea)
        values.fill(0)
        seen.fill(0)
        for start in range(0, passes * cells, cells):
            _nearest(offsets, candidates, radius, xs[start:], ys[start:], sources, distances, angles)
            for k in range(cells):
                if not distances[k] < fovea:
                    continue
                ring, share = ring_at[np.uint64(np.int32(distances[k] * _f(_STEPS)))], _f(1) / _f(passes)
                r, a = min(int(np.int32(ring)), RINGS - 2), np.int32(angles[k])
                outward, onward = min(ring - _f(r), _f(1)) * share, angles[k] - _f(a)
                here, there = np.uint64(a % ANGLES * RINGS + r), np.uint64((a + 1) % ANGLES * RINGS + r)
                w2, w3 = onward * (share - outward), onward * outward
                w0, w1, source = share - outward - w2, outward - w3, first + sources[k]
                i, j = np.uint64(source) * area + here, np.uint64(source) * area + there
                seen[k] += (covered[i] * w0 + covered[i + one] * w1) + (
                    covered[j] * w2 + covered[j + one] * w3
                )
                for c in range(channels):
                    base = np.uint64(source * channels + c) * area
                    i, j = base + here, base + there
                    near, far = (
                        samples[i] * w0 + samples[j] * w2,
                        samples[i + one] * w1 + samples[j + one] * w3,
                    )
                    values[c, k] += near + far
        for k in range(cells):
            quality[k] = seen[k] * _f(2) * radius / (radius + min(distances[k], _f(_UNSEEN)) + _f(4))
        _contrast(values, seen, quality, CROP_RINGS - 4, 4, planes[b], tints[b])


@kernel
def find_source_glimpses(offsets: Floats, radius: float, fovea: float) -> Ints:
    """Return the glimpses that a crop of this `radius` may read. `offsets` lead from each to its centre."""
    distances = np.sqrt(offsets[:, 0] ** 2 + offsets[:, 1] ** 2)
    nearest, reach = distances.argmin(), CROP_SPAN * radius
    separations = np.hypot(offsets[:, 0] - offsets[nearest, 0], offsets[:, 1] - offsets[nearest, 1])
    # A glimpse is not read if the crop lies wholly on the nearest one's side of the bisector between them.
    crosses_bisector = distances**2 - distances[nearest] ** 2 <= 2 * separations * reach
    return np.flatnonzero(crosses_bisector & (distances <= fovea + reach))


@kernel
def _nearest(
    offsets: Floats,
    candidates: Ints,
    radius: float,
    xs: Floats,
    ys: Floats,
    sources: Array,
    distances: Floats,
    angles: Floats,
) -> None:
    """Each point's nearest fixation, and its polar place from there. `offsets` lead to the crop's centre."""
    count = len(sources)
    across, down = np.zeros(count, _f), np.zeros(count, _f)
    distances.fill(np.inf)
    for g in candidates:
        x, y = offsets[g, 0], offsets[g, 1]
        for k in range(count):
            dx, dy = x + xs[k] * radius, y + ys[k] * radius
            square = dx * dx + dy * dy
            # Arithmetic in place of a branch, which would compile to slow masked stores.
            sources[k] += (np.int32(g) - sources[k]) * np.int32(square < distances[k])
            nearer = _f(square < distances[k])
            across[k] = dx * nearer + across[k] * (_f(1) - nearer)
            down[k] = dy * nearer + down[k] * (_f(1) - nearer)
            distances[k] = min(square, distances[k])
    for k in range(count):
        distances[k], angles[k] = np.sqrt(distances[k]), _turns(across[k], down[k]) * _f(ANGLES)

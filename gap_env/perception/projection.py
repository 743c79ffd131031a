"""Lay glimpses back on the image plane, to show what a sensor knows."""

import cv2
import numpy as np

from gap_env.arrays import Array, Floats, Ints
from gap_env.perception.coordinates import to_locations
from gap_env.perception.sensors import Box, Disc, LogPolarFine, Sensor

_SQUARE = np.ones((3, 3), np.uint8)
_MIN_COVERAGE = 0.1
"""A cell with a smaller fraction inside both the fovea and the image is drawn as the next one inwards or, in
the first ring, as that ring's mean."""


def sources(sensor: Sensor, x: float, y: float, height: int, width: int, step: int = 1) -> tuple[Ints, Array]:
    """Find which sample of a glimpse shows each pixel of the image most finely.

    Args:
        sensor: What takes the glimpse, here of one channel.
        x: The fixation's column, in pixels.
        y: Its row.
        height: The image's, in pixels.
        width: Likewise.
        step: Take only every so many of the rows and columns.

    Returns:
        Two arrays (height, width): the sample's index in the flattened glimpse, and its size in pixels, which
        is infinite where no sample reaches.
    """
    scales, rows, columns = sensor.shape(1)
    ys, xs = np.mgrid[:height:step, :width:step]
    samples, sizes = np.zeros(ys.shape, np.int64), np.full(ys.shape, np.inf)
    for scale, region in enumerate(sensor.footprint(x, y)[:scales]):
        if isinstance(region, Disc) and sensor.radii is not None:
            offsets = xs - region.x + 1j * (ys - region.y)
            inside, size = abs(offsets) <= region.radius, abs(offsets) * 2 * np.pi / rows
            row = np.rint(np.angle(offsets) / (2 * np.pi) * rows).astype(int) % rows
            column = np.searchsorted((sensor.radii[1:] + sensor.radii[:-1]) / 2, abs(offsets))
        else:
            box = _bounds(region)
            side = box.right - box.left + 1
            row, column = (ys - box.top) * rows // side, (xs - box.left) * columns // side
            inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
            size = np.full(ys.shape, side / columns)
        finer = inside & (size < sizes)
        samples[finer], sizes[finer] = ((scale * rows + row) * columns + column)[finer], size[finer]
    return samples, sizes


def project(sensor: Sensor, glimpses: Floats, pixels: Array, shape: tuple[int, ...]) -> Floats:
    """Paint glimpses back onto the image plane.

    Args:
        sensor: What took them.
        glimpses: (fixation, channel, height, width).
        pixels: The fixations (fixation, 2), as (x, y) in pixels.
        shape: The image's channels, height and width.

    Returns:
        An image of `shape` in which each pixel has its finest sample, or NaN if no glimpse covers it.
    """
    channels, height, width = shape
    picture, finest = np.full(shape, np.nan, np.float32), np.full((height, width), np.inf)
    glimpses = _normalize_partial_cells(sensor, glimpses, pixels, height, width)
    for glimpse, (x, y) in zip(glimpses, pixels, strict=True):
        samples, sizes = sources(sensor, x, y, height, width)
        finer = sizes < finest
        planes = glimpse.reshape(-1, channels, *glimpse.shape[1:]).swapaxes(0, 1).reshape(channels, -1)
        values = planes[:, samples[finer]]
        if channels == 1:
            values = _amplify_lines(values, _remove_lines(glimpse).ravel()[samples[finer]], sizes[finer])
        picture[:, finer], finest[finer] = np.minimum(values, 1), sizes[finer]
    return picture


def unwarp(sensor: Sensor, glimpse: Floats, channels: int, polar_side: int | None = None) -> Floats:
    """Show one glimpse in the geometry of the image.

    Args:
        sensor: What took it.
        glimpse: (channel, height, width).
        channels: Of the image.
        polar_side: The side of the result for a polar sensor, whose samples are interpolated. By default,
            and for any other sensor, the result has the scale of the image.

    Returns:
        A square picture (channel, side, side) that spans the sensor's footprint, with the fixation in the
        middle, and NaN where nothing is seen.
    """
    regions, radii = sensor.footprint(0, 0), sensor.radii
    side = max(box.right - box.left + 1 for box in map(_bounds, regions))
    if radii is None or len(regions) > 1 or not isinstance(regions[0], Disc):
        return project(sensor, glimpse[None], np.full((1, 2), side // 2), (channels, side, side))
    (planes,) = _normalize_partial_cells(sensor, glimpse[None], np.full((1, 2), side), 2 * side, 2 * side)
    radius, side, angle_count = regions[0].radius, polar_side or side, planes.shape[1]
    ticks = ((np.arange(side) + 0.5) * 2 / side - 1) * radius
    distances = np.hypot(ticks, ticks[:, None])
    rows = (np.arctan2(ticks[:, None], ticks) / (2 * np.pi) % 1 * angle_count).astype(np.float32)
    columns = np.interp(distances, radii, np.arange(len(radii))).astype(np.float32)
    if channels == 1:
        planes = _amplify_lines(planes, _remove_lines(planes), radii * 2 * np.pi / angle_count)
    planes = np.minimum(planes[:channels], 1, dtype=np.float32)
    values = [cv2.remap(plane, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP) for plane in planes]
    return np.where(distances <= radius, values, np.float32(np.nan))


def _normalize_partial_cells(
    sensor: Sensor, glimpses: Floats, pixels: Array, height: int, width: int
) -> Floats:
    """Return `glimpses` with each cell as the mean of the pixels that it has read.

    `LogPolarFine` counts pixels beyond the fovea or the image as zero, which would draw a false rim there.
    `pixels` are the fixations (fixation, 2) on an image of `height` and `width`.
    """
    if not isinstance(sensor, LogPolarFine):
        return glimpses
    white = np.full((1, height, width), 255, np.uint8)
    coverage = sensor.glimpse(white, to_locations(np.ascontiguousarray(pixels, np.float64), height, width))
    is_covered, epsilon = coverage >= _MIN_COVERAGE, np.float32(1e-6)
    ring_means = glimpses.sum(2, keepdims=True) / np.maximum(coverage.sum(2, keepdims=True), epsilon)
    means = np.where(is_covered, glimpses / np.maximum(coverage, epsilon), ring_means)
    return np.take_along_axis(means, np.maximum.accumulate(np.arange(sensor.rings) * is_covered, -1), -1)


def _remove_lines(glimpse: Floats) -> Floats:
    """Return `glimpse` (channel, height, width) without bright details that are under three samples wide."""
    return np.array([cv2.morphologyEx(plane, cv2.MORPH_OPEN, _SQUARE) for plane in glimpse])


def _amplify_lines(values: Floats, fills: Floats, cell_sizes: Array) -> Floats:
    """Scale what `values` have above `fills` by the root of `cell_sizes`: a line fades in a large cell."""
    return np.asarray(values + (values - fills) * (np.maximum(cell_sizes, 1) ** 0.5 - 1))


def _bounds(region: Box | Disc) -> Box:
    return region if isinstance(region, Box) else Box.around(region.x, region.y, 2 * round(region.radius) + 1)

"""What a policy's glimpses have shown, laid back on the image plane."""

import numpy as np

from gap_env.arrays import Bools, Floats, Ints
from gap_env.jit import kernel
from gap_env.perception.projection import sources
from gap_env.perception.sensors import Sensor
from gap_env.periphery import THUMBNAIL

_SPAN = 2 * THUMBNAIL - 1
"""Cells that lie around a fixation, on each axis."""
_DETAIL = 128
"""The most pixels on a side at which the layout is worked out."""


class Mosaic:
    """A thumbnail of a panel made of glimpses, in which finer samples outweigh coarser ones.

    Its state is an array (episode, channel + 1, row, column): weighted sums, and then their weights.
    """

    def __init__(self, sensor: Sensor, image_shape: tuple[int, ...]) -> None:
        self.channels, height, width = image_shape
        step = max(max(height, width) // _DETAIL, 1)
        samples, sizes = sources(sensor, width, height, 2 * height, 2 * width, step)
        ys, xs = np.nonzero(np.isfinite(sizes))
        rows, columns = (
            np.rint((at * step / side - 1) * THUMBNAIL) for at, side in ((ys, height), (xs, width))
        )
        near = np.maximum(abs(rows), abs(columns)) < THUMBNAIL
        cells = ((rows + THUMBNAIL - 1) * _SPAN + columns + THUMBNAIL - 1).astype(np.int64)[near]
        # A sample that is smaller than a cell tells the cell no more than one of its size.
        sharpness = np.minimum(max(height, width) / THUMBNAIL / sizes[ys, xs][near].clip(1e-6), 1) ** 2
        links, which = np.unique([cells, samples[ys, xs][near]], axis=1, return_inverse=True)
        self._samples = np.ascontiguousarray(links[1])
        self._weights = (np.bincount(which.ravel(), sharpness) / np.bincount(cells)[links[0]]).astype(
            np.float32
        )
        self._starts = np.searchsorted(links[0], np.arange(_SPAN**2 + 1))
        self._scales = sensor.shape(1)[0]

    def blank(self, episodes: int) -> Floats:
        """The state of panels that have had no glimpse."""
        return np.zeros((episodes, self.channels + 1, THUMBNAIL, THUMBNAIL), np.float32)

    def add(self, state: Floats, glimpses: Floats, locations: Floats, fresh: Bools) -> None:
        """Lay each episode's newest glimpse into `state`, or clear it where a `fresh` panel begins."""
        newest = glimpses[:, : self._scales * self.channels].reshape(
            len(state), self._scales, self.channels, -1
        )
        planes = np.ascontiguousarray(newest.swapaxes(1, 2)).reshape(len(state), self.channels, -1)
        _add(state, planes, locations, fresh, self._starts, self._samples, self._weights)


@kernel
def _add(
    state: Floats,
    planes: Floats,
    locations: Floats,
    fresh: Bools,
    starts: Ints,
    samples: Ints,
    weights: Floats,
) -> None:
    channels = planes.shape[1]
    for i in range(len(state)):
        if fresh[i]:
            state[i] = 0
            continue
        column = min(int((locations[i, 0] + 1) / 2 * THUMBNAIL), THUMBNAIL - 1)
        row = min(int((locations[i, 1] + 1) / 2 * THUMBNAIL), THUMBNAIL - 1)
        for y in range(THUMBNAIL):
            first = (y - row + THUMBNAIL - 1) * _SPAN - column + THUMBNAIL - 1
            for x in range(THUMBNAIL):
                for link in range(np.uint64(starts[first + x]), np.uint64(starts[first + x + 1])):
                    state[i, channels, y, x] += weights[link]
                    for c in range(channels):
                        state[i, c, y, x] += weights[link] * planes[i, c, np.uint64(samples[link])]

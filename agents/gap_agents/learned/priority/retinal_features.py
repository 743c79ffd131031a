"""The input of the retinotopic policy: a row of features for each direction from the gaze."""

from functools import lru_cache

import numpy as np

from gap_env.arrays import Floats, Ints, Observation
from gap_env.jit import kernel
from gap_env.perception.projection import sources
from gap_env.perception.retina import ANGLES, CELL_OFFSETS, RADII, RINGS
from gap_env.perception.sensors import Sensor
from gap_env.perception.sensors.fovea import get_default_fovea, get_fovea
from gap_env.spaces import get_gazes

CELL_FEATURES = 11
"""For each cell of the periphery. A row begins with those of its rings, as (ring, feature)."""
_GLIMPSE_RADII = np.geomspace(0.25, 0.92, 9)
"""Where the glimpse is sampled, as fractions of the fovea's radius, in two directions for each row."""
_GLIMPSE_FEATURES, _GAZE_FEATURES, _PROGRESS_FEATURES = 2 * len(_GLIMPSE_RADII), 4, 7
FEATURE_COUNT = RINGS * CELL_FEATURES + _GLIMPSE_FEATURES + _GAZE_FEATURES + _PROGRESS_FEATURES
_f = np.float32


class RetinalFeatures:
    """Turns observations into features whose shape depends on neither the sensor nor the image.

    Args:
        sensor: The sensor that takes the glimpses. Without a fovea, the default radius stands in for one.
        image_shape: The channels, height and width of the images.
    """

    def __init__(self, sensor: Sensor, image_shape: tuple[int, ...]) -> None:
        self._channels, height, width = image_shape
        self._scales = sensor.shape(1)[0]
        radius = min(get_fovea(sensor) or get_default_fovea(max(height, width)), max(height, width))
        self.fovea = np.array([2 * radius / width, 2 * radius / height], np.float32)
        """The fovea's radius along x and y, in units of location."""
        step = max(int(radius) // 32, 1)
        centre = step * (int(radius) // step + 1)
        samples, sizes = sources(sensor, centre, centre, 2 * centre + 1, 2 * centre + 1, step)
        directions = np.exp(2j * np.pi * (np.arange(2 * ANGLES) - 0.5) / (2 * ANGLES))
        points = (np.outer(directions, _GLIMPSE_RADII * radius).ravel() + centre * (1 + 1j)) / step
        rows, columns = np.rint(points.imag).astype(int), np.rint(points.real).astype(int)
        self._samples = samples[rows, columns]
        self._sampled = np.isfinite(sizes[rows, columns]).astype(np.float32)

    def compute(self, observations: Observation) -> Floats:
        """Return the features (episode, angle, `FEATURE_COUNT`) of a batch of retinal `observations`."""
        scanpath = observations["scanpath"]
        newest = observations["glimpse"][:, : self._scales * self._channels]
        gray = newest.reshape(len(newest), self._scales, self._channels, -1).mean(2).reshape(len(newest), -1)
        features = np.empty((len(scanpath), ANGLES, FEATURE_COUNT), np.float32)
        gazes = get_gazes(observations)
        _write_cell_features(observations["periphery"], scanpath, gazes, self.fovea, CELL_OFFSETS, features)
        _write_row_features(gray, self._samples, self._sampled, scanpath, gazes, self.fovea, features)
        return features


@lru_cache(maxsize=128)
def get_retinal_features(sensor: Sensor, image_shape: tuple[int, ...]) -> RetinalFeatures:
    """Return the shared `RetinalFeatures` for `sensor` and `image_shape`."""
    return RetinalFeatures(sensor, image_shape)


@kernel
def _write_cell_features(
    periphery: Floats, scanpath: Floats, gazes: Floats, fovea: Floats, offsets: Floats, features: Floats
) -> None:
    """For each cell: its contrast and colour, its nearest fixation, and whether it is in the image."""
    channels = periphery.shape[1]
    for episode in range(len(features)):
        for angle in range(ANGLES):
            cosine, sine = offsets[angle * RINGS, 0] / RADII[0], offsets[angle * RINGS, 1] / RADII[0]
            for ring in range(RINGS):
                x = gazes[episode, 0] + offsets[angle * RINGS + ring, 0]
                y = gazes[episode, 1] + offsets[angle * RINGS + ring, 1]
                square, dx, dy = _f(9), _f(0), _f(0)  # in units of the fovea's radius
                for fixation in range(scanpath.shape[1]):
                    if scanpath[episode, fixation, 2] == 0:
                        break
                    next_dx = (scanpath[episode, fixation, 0] - x) / fovea[0]
                    next_dy = (scanpath[episode, fixation, 1] - y) / fovea[1]
                    if next_dx * next_dx + next_dy * next_dy < square:
                        square, dx, dy = next_dx * next_dx + next_dy * next_dy, next_dx, next_dy
                distance, cell_width = np.sqrt(square), _f(0.5) * RADII[ring] / fovea[0] + _f(0.2)
                covered = min(max(_f(0.5) + (_f(0.95) - distance) / cell_width, _f(0)), _f(1))
                nearness = _f(1) - distance / _f(3)
                red = periphery[episode, 0, angle, ring]
                green = periphery[episode, min(1, channels - 1), angle, ring]
                blue = periphery[episode, channels - 1, angle, ring]
                contrast = max(red, green, blue)
                cell = features[episode, angle, ring * CELL_FEATURES :]
                cell[0], cell[1] = _f(3) * contrast * (_f(1) - covered), _f(2) * contrast
                cell[2], cell[3] = _f(3) * contrast * contrast, covered
                cell[4], cell[5] = max(_f(1) - distance, _f(0)), nearness
                cell[6], cell[7] = nearness * (dx * cosine + dy * sine), nearness * (dy * cosine - dx * sine)
                cell[8] = min(max((max(abs(x), abs(y)) - _f(0.9)) * _f(3), _f(0)), _f(1))
                cell[9], cell[10] = _f(2) * (red - green), _f(2) * blue - red - green


@kernel
def _write_row_features(
    glimpses: Floats,
    samples: Ints,
    sampled: Floats,
    scanpath: Floats,
    gazes: Floats,
    fovea: Floats,
    features: Floats,
) -> None:
    """For each direction: the glimpse's contrast, the gaze's position, and the number of fixations so far."""
    contrast = np.empty(len(samples), np.float32)
    for episode in range(len(features)):
        count = scanpath[episode, :, 2].sum()
        for index in range(len(samples)):
            contrast[index] = glimpses[episode, samples[index]]
        # On a new panel, the glimpse in the observation is still the previous panel's.
        contrast[:] = np.abs(contrast - np.median(contrast)) * sampled * _f(count > 0)
        contrast[:] = np.sqrt(contrast / max(contrast.max(), _f(0.02)))
        for angle in range(ANGLES):
            row = features[episode, angle, RINGS * CELL_FEATURES :]
            for index in range(_GLIMPSE_FEATURES):
                row[index] = contrast[angle * _GLIMPSE_FEATURES + index]
            cosine, sine = np.cos(2 * np.pi * angle / ANGLES), np.sin(2 * np.pi * angle / ANGLES)
            x, y, row = gazes[episode, 0], gazes[episode, 1], row[_GLIMPSE_FEATURES:]
            row[0], row[1], row[2], row[3] = x * cosine + y * sine, y * cosine - x * sine, cosine, sine
            for earlier in range(_PROGRESS_FEATURES - 2):
                row[_GAZE_FEATURES + earlier] = _f(0.5) * (count > earlier)
            row[-2], row[-1] = np.log1p(min(count, 16)) / 2, 2 * np.log(min(3 * fovea.min(), 2.5))

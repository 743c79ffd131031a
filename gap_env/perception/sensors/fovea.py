"""The `fovea` argument: the radius beyond which the default sensor reads nothing."""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from gap_env.datasets.base import Dataset
from gap_env.errors import InputError
from gap_env.perception.sensors.base import Sensor
from gap_env.perception.sensors.log_polar_fine import MIN_FOVEA, LogPolarFine

Fovea: TypeAlias = float | Literal["auto"] | None
DEFAULT_FRACTION = 21 / 128
"""The default radius, as a fraction of the image's longer side."""
_TRAINING_PROBABILITIES = {13: 0.08, 17: 0.08, 21: 0.44, 27: 0.07, 34: 0.05, 45: 0.03, None: 0.25}
"""By radius on an image of 128 pixels. The radii are few, since a sensor builds tables for each."""


def get_typical_side(dataset: Dataset) -> int:
    """Return the longer side of a typical panel of `dataset`, in pixels."""
    return int(dataset.settled.get("side", max(dataset.shape[2:])))


def get_default_fovea(side: float) -> float:
    """Return the default radius in pixels, for images whose longer side is `side` pixels."""
    return max(round(DEFAULT_FRACTION * side), MIN_FOVEA)


def get_fovea(sensor: Sensor) -> float | None:
    """Return the radius of the fovea of `sensor` in pixels, or `None` if it has none."""
    return sensor.fovea if isinstance(sensor, LogPolarFine) else None


def apply_fovea(sensor: Sensor, fovea: Fovea) -> Sensor:
    """Return `sensor` with the radius `fovea`, in pixels. `None` removes the limit, and "auto" keeps it.

    Raises:
        InputError: If `fovea` is a radius, and the sensor is not "log-polar-fine".
    """
    if isinstance(fovea, str) and fovea == "auto":
        return sensor
    if isinstance(sensor, LogPolarFine):
        return replace(sensor, fovea=fovea)
    if fovea is not None:
        raise InputError(
            f"fovea={fovea!r} needs the sensor {LogPolarFine.name!r}, but the sensor is {sensor}. Leave out "
            "fovea, or set that sensor's own size."
        )
    return sensor


def sample_fovea(side: float, rng: np.random.Generator) -> float | None:
    """Return a radius in pixels to train with, or `None` for no limit. `side` is the images' longer side."""
    radii = list(_TRAINING_PROBABILITIES)
    radius = radii[rng.choice(len(radii), p=list(_TRAINING_PROBABILITIES.values()))]
    return radius and max(round(radius * side / 128), MIN_FOVEA)

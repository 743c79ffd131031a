"""Sensors, by name."""

import json
from dataclasses import asdict, is_dataclass
from typing import Any

from gap_env.datasets.base import Dataset
from gap_env.errors import InputError
from gap_env.perception.overview import OVERVIEW
from gap_env.perception.sensors import fovea
from gap_env.perception.sensors.base import Box, Disc, Sensor
from gap_env.perception.sensors.crop import Crop
from gap_env.perception.sensors.log_polar import LogPolar
from gap_env.perception.sensors.log_polar_fine import LogPolarFine
from gap_env.perception.sensors.multi_scale import MultiScale
from gap_env.registry import SENSORS

__all__ = ["SENSORS", "Box", "Crop", "Disc", "LogPolar", "LogPolarFine", "MultiScale", "Sensor"]

_RAM = {
    "MNIST/centred": MultiScale((8,), 8),
    "MNIST/translated": MultiScale((12, 24, 48), 12),
    "MNIST/cluttered-60": MultiScale((12, 24, 48), 12),
    "MNIST/cluttered-100": MultiScale((12, 24, 48, 96), 12),
}
"""The sensors of the Recurrent Attention Model (Mnih et al., 2014), by task."""


def make_sensor(name: str | Sensor, **settings: Any) -> Sensor:
    """Build a sensor.

    Args:
        name: A registered name. A `Sensor` is returned as it is.
        **settings: The sensor's fields. Lists, as JSON gives them, become tuples.

    Returns:
        The sensor.
    """
    if isinstance(name, Sensor):
        return name
    sensor: Sensor = SENSORS.build(name, settings)
    return sensor


def usual_sensor(dataset: Dataset) -> Sensor:
    """A dataset's sensor where no reasoner decides: "log-polar-fine" with a fovea or, on its tasks, RAM's."""
    if published := [_RAM[task.key] for task in dataset.tasks if task.key in _RAM]:
        return max(published, key=lambda each: each.regions[-1])
    side = fovea.get_typical_side(dataset)
    # On separate objects it has the default model's scale. A glimpse's cost grows with that, so it is capped.
    sensor = LogPolarFine.from_side(min(side, OVERVIEW)) if dataset.shows_objects else LogPolarFine()
    return fovea.apply_fovea(sensor, fovea.get_default_fovea(side))


def sensor_name(sensor: Sensor) -> str:
    """Return the name under which a sensor's class is registered, or else its own `name` or class name."""
    kind = type(sensor)
    own: str = vars(kind).get("name", kind.__name__)
    if own in SENSORS and SENSORS[own] is kind:
        return own
    return SENSORS.find_name(kind) or own


def describe_sensor(sensor: Sensor) -> dict[str, Any]:
    """Describe a sensor so that a run can store it, and register its class if that is not done yet.

    Args:
        sensor: A dataclass whose fields JSON can hold. Any other raises `InputError`.

    Returns:
        Its name and fields, as keywords for `make_sensor`.
    """
    name = sensor_name(sensor)
    try:
        assert is_dataclass(sensor)
        settings = json.loads(json.dumps(asdict(sensor)))
    except (AssertionError, TypeError) as error:
        raise InputError(
            f"To be stored with a run, {name} must be a dataclass whose fields are numbers, text or tuples."
        ) from error
    if SENSORS.get(name) is not type(sensor):
        SENSORS[name] = type(sensor)
    return {"name": name, **settings}

"""Bounds on a model's settings, far above real use, so that a few bytes of JSON cannot exhaust the memory."""

import math
from collections.abc import Mapping
from typing import Any

from gap_env import InputError
from gap_env.errors import require_count
from gap_env.perception.sensors import Sensor

WIDEST = 2**12
DEEPEST = 2**8
MOST_WEIGHTS = 2**26
"""Of layers × width²."""
MOST_OUTPUTS = 2**20
MOST_SAMPLES = 2**20
FARTHEST_RING = 2**11
MOST_RELATED = 2**8
"""Glimpses on a panel, for an encoder that relates every pair."""
MOST_BATCH = 2**13
MOST_STEPS = 10_000_000
_DEPTHS = ("layers", "depth")


def require_at_most(what: str, value: float, most: int) -> None:
    """Raise `InputError`, naming `what`, if `value` is above `most` or is NaN."""
    if not value <= most:
        raise InputError(f"{what} can be at most {most:,}, not {value:,}.")


def require_size(what: str, value: int, most: int) -> None:
    """Raise `InputError`, naming `what`, unless `value` is a whole number from 0 to `most`."""
    require_count(what, value, 0)
    require_at_most(what, value, most)


def require_modest_spec(settings: Mapping[str, Any]) -> None:
    """Refuse an encoder's or core's settings if they are too large. Each integer is a depth or a width."""
    sizes = {name: value for name, value in settings.items() if type(value) is int}
    for name, value in sizes.items():
        require_size(name, value, DEEPEST if name in _DEPTHS else WIDEST)
    depth = max(sizes.pop(name, 1) for name in _DEPTHS)
    require_at_most("layers × width²", depth * max(sizes.values(), default=0) ** 2, MOST_WEIGHTS)


def require_modest_sensor(sensor: Sensor) -> None:
    """Raise `InputError` if a sensor has over `MOST_SAMPLES`, or a ring beyond `FARTHEST_RING` pixels."""
    require_at_most("The number of samples in a glimpse", math.prod(sensor.shape(1)), MOST_SAMPLES)
    if sensor.radii is not None:
        require_at_most("A polar sensor's radius", float(sensor.radii.max()), FARTHEST_RING)

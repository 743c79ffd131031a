"""The part of a panel that the fovea has covered."""

import numpy as np

from gap_env.arrays import Array
from gap_env.perception.sensors import Disc, Sensor
from gap_env.perception.sensors.fovea import get_fovea

_DRAWING_TINT = np.array([0.84, 0.86, 0.89], np.float32)
"""Multiplies a drawing's colors, so that its black lines stay black."""
_SHADE_COLOR, _SHADE_OPACITY = np.array([52, 60, 74], np.float32), 0.6
"""Blended into any other image, so that the shade also shows on black."""


def get_fovea_radius(sensor: Sensor) -> float | None:
    """Return the radius in pixels that `sensor` reads, or `None` if it has no fovea.

    It is less than the `fovea` argument if the sensor's last ring ends before that.
    """
    region = sensor.footprint(0, 0)[0]
    return region.radius if get_fovea(sensor) and isinstance(region, Disc) else None


def shade_unseen(rgb: Array, sensor: Sensor, pixels: Array, panel_width: int, is_drawing: bool) -> Array:
    """Shade the part of a panel that no fixation has had in its fovea.

    Args:
        rgb: The panel at any scale, uint8 (height, width, 3).
        sensor: If it has no fovea, `rgb` is returned unchanged.
        pixels: The fixations (fixation, 2), as (x, y) in the panel's own pixels.
        panel_width: The panel's own width, in pixels.
        is_drawing: Whether the panel is dark lines on a white background, which needs only a light shade.
    """
    if (radius := get_fovea_radius(sensor)) is None:
        return rgb
    scale = panel_width / rgb.shape[1]
    ys, xs = ((np.arange(length, dtype=np.float32) + 0.5) * scale - 0.5 for length in rgb.shape[:2])
    seen = np.zeros(rgb.shape[:2], np.bool_)
    for x, y in pixels.tolist():
        seen |= (xs - x) ** 2 + (ys[:, None] - y) ** 2 <= radius**2
    shaded = rgb * _DRAWING_TINT if is_drawing else rgb + _SHADE_OPACITY * (_SHADE_COLOR - rgb)
    return np.where(seen[..., None], rgb, shaded.astype(np.uint8))

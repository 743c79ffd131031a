"""A scripted policy that brings as much of the image's contrast into the fovea as it can."""

import numpy as np

from gap_env import Planner, Setting
from gap_env.arrays import Floats, Image
from gap_env.jit import kernel
from gap_env.perception.retina import MAP_SIZE, compute_contrast_map
from gap_env.perception.sensors.fovea import DEFAULT_FRACTION, get_typical_side

_NOISE_FLOOR = 0.08
"""Contrast below this fraction of the map's maximum is ignored."""
_RIM_LOSS = 0.35
"""Contrast at the fovea's rim counts this much less than at its centre, since the sensor is coarser there."""


class CoverageAgent(Planner):
    """Fixates the location whose fovea holds the most contrast that no earlier fixation has seen as well.

    It centres on objects that fit in the fovea, and follows the outlines of larger ones. It uses no detector,
    so it suits any dataset. The shipped policy is trained by imitating it.

    Args:
        fovea_fraction: The fovea's radius, as a fraction of the image's longer side.
    """

    periphery = "full"

    def __init__(self, fovea_fraction: float = DEFAULT_FRACTION) -> None:
        self.fovea_fraction = fovea_fraction

    def for_setting(self, setting: Setting) -> "CoverageAgent":
        """Prepare for the sensor, fovea and tasks of a setting.

        Args:
            setting: Where it is about to act.

        Returns:
            An agent for the fovea of `setting`, or for the default radius if it has no fovea.
        """
        side = get_typical_side(setting.dataset)
        return CoverageAgent(setting.fovea / side if setting.fovea else DEFAULT_FRACTION)

    def plan(self, image: Image, glimpses: int) -> Floats:
        contrast = compute_contrast_map(image).max(0)
        weights = np.sqrt((contrast / (contrast.max() or 1) - _NOISE_FLOOR).clip(0))
        height, width = image.shape[1:]
        radius = self.fovea_fraction * max(height, width)
        offsets = np.arange(1 - MAP_SIZE, MAP_SIZE) / MAP_SIZE
        distances = np.hypot(offsets * width, offsets[:, None] * height) / radius
        acuity = (1 - _RIM_LOSS * distances**2) * ((1 - distances) / 0.2).clip(0, 1)
        margin = int(acuity.any(0).argmax()), int(acuity.any(1).argmax())
        acuity = acuity[margin[1] : len(acuity) - margin[1], margin[0] : len(acuity) - margin[0]]
        return select_locations(weights, np.ascontiguousarray(acuity, np.float32), glimpses)


def select_locations(weights: Floats, acuity: Floats, count: int) -> Floats:
    """Return the locations (count, 2) of the centres of the blocks that `select_blocks` selects."""
    return np.asarray((select_blocks(weights, acuity, count) + 0.5) * 2 / MAP_SIZE - 1, np.float32)


@kernel
def select_blocks(weights: Floats, acuity: Floats, count: int) -> Floats:
    """Return the (column, row) of `count` blocks, each with the greatest gain in weighted acuity."""
    height, width = acuity.shape
    blocks, best_acuity = np.empty((count, 2), np.float32), np.zeros_like(weights)
    gains = np.empty((MAP_SIZE + height - 1, MAP_SIZE + width - 1), np.float32)
    for step in range(count):
        gains.fill(0)
        for y in range(MAP_SIZE):
            for x in range(MAP_SIZE):
                weight, best = weights[y, x], best_acuity[y, x]
                if weight > 0:
                    for dy in range(height):
                        row = gains[y + dy, x:]
                        for dx in range(width):
                            row[dx] += weight * max(acuity[dy, dx] - best, np.float32(0))
        inside = gains[height // 2 : height // 2 + MAP_SIZE, width // 2 : width // 2 + MAP_SIZE]
        row_index, column = (
            divmod(inside.argmax(), MAP_SIZE) if inside.max() > 0 else (MAP_SIZE // 2, MAP_SIZE // 2)
        )
        blocks[step, 0], blocks[step, 1] = column, row_index
        for y in range(max(row_index - height // 2, 0), min(row_index + height // 2 + 1, MAP_SIZE)):
            for x in range(max(column - width // 2, 0), min(column + width // 2 + 1, MAP_SIZE)):
                seen = acuity[y - row_index + height // 2, x - column + width // 2]
                best_acuity[y, x] = max(best_acuity[y, x], seen)
    return blocks

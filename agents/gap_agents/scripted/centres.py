"""Object centres first, then corners."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gap_agents.scripted.finders.contours import outlines
from gap_agents.scripted.saliency import SaliencyAgent
from gap_env.arrays import Array, Floats, Image
from gap_env.perception.coordinates import to_locations


@dataclass
class CentresAgent(SaliencyAgent):
    """Fixate the centroids of figures, largest first and between pixels, then carry on as the paper does.

    A centroid stays put in a figure that is scaled or turned, so a log-polar glimpse there merely shifts.

    Args:
        saliency: As for `SaliencyAgent`.
        inhibition: Likewise.
        figures: Finds the centroids (figure, 2) of an image's objects, in pixels.
        corners: Whether the paper's policy spends the other glimpses. If not, the agent stays on the last
            centre, which adds nothing to the sequence.
    """

    figures: Callable[[Image], Array] = outlines
    corners: bool = True

    def plan(self, image: Image, glimpses: int) -> Floats:
        centres = to_locations(self.figures(image)[:glimpses], *image.shape[1:])
        if len(centres) == glimpses:
            return centres
        if len(centres) and not self.corners:
            return np.asarray(centres[np.arange(glimpses).clip(max=len(centres) - 1)])
        return np.concatenate([centres, super().plan(image, glimpses - len(centres))])

"""Objects that keep their colour from panel to panel."""

import numpy as np

from gap_env.arrays import Floats
from gap_env.errors import InputError
from gap_reasoners.engineered.relations.base import GlimpseLayout, Glimpses, Relation

_HUES, _SHAPES = 4, 3
_REACH = 12
"""Pixels: the mean radius of a typical object's surroundings."""


class Tracks(Relation):
    """The fixation's location, in the slot of the hue that is fixated, and the shape that this hue has there.

    A panel's sum over its glimpses then says where each of red, green, blue and yellow is.
    """

    node_width = 3 * _HUES + _SHAPES

    def __init__(self, layout: GlimpseLayout) -> None:
        super().__init__(layout)
        if layout.channels != 3:
            raise InputError("The relation tracks needs colour images.")
        cells = layout.cells / _REACH
        # A cell's area grows as the square of its radius. The square of an offset tells an axis.
        moments = np.abs(cells) ** 2 * np.array([np.ones(len(cells)), (cells**2).real, (cells**2).imag])
        self._moments = np.asarray(moments.T * 20 / len(cells), np.float32)

    def fill(self, seen: Glimpses, nodes: Floats, pairs: Floats, start: int) -> None:
        red, green, blue = np.moveaxis(seen.what, 2, 0)
        opponents = [
            red - np.maximum(green, blue),
            green - np.maximum(red, blue),
            blue - np.maximum(red, green),
            np.minimum(red, green) - blue,
        ]
        hues = (np.stack(opponents, 2) * 3 - 0.6).clip(0, 1)  # (panel, glimpse, hue, angle, ring)
        fixated = hues[..., 0].mean(-1)
        own = (fixated.argmax(-1)[..., None] == np.arange(_HUES)) & (fixated > 0.1)
        places = np.concatenate([np.ones_like(seen.where[..., :1]), 2 * seen.where], -1)
        nodes[..., :-_SHAPES] = 2 * (own[..., None] * places[:, :, None]).reshape(*seen.mask.shape, -1)
        shapes = ((hues.reshape(*own.shape, -1) @ self._moments) * own[..., None]).sum(2)
        nodes[..., -_SHAPES:] = np.arcsinh(2 * shapes)

"""What an object on a plain ground looks like, for questions that name its colour or its shape."""

import numpy as np

from gap_env.arrays import Floats
from gap_env.errors import InputError
from gap_reasoners.engineered.relations.base import GlimpseLayout, Glimpses, Relation
from gap_reasoners.engineered.relations.silhouette import silhouettes

_HUES = 12
_CHROMA = np.exp(2j * np.pi * np.arange(3) / 3)
"""Red, green and blue on the colour wheel."""
_TUNING = 12
"""How sharply each unit prefers its hue. Colours that have different names then share few units."""


class Looks(Relation):
    """The fixated object's hue, as units tuned around the colour wheel, and its saturation, size and form."""

    def __init__(self, layout: GlimpseLayout) -> None:
        if layout.channels != len(_CHROMA):
            raise InputError("The relation looks needs colour images.")
        super().__init__(layout)
        self.node_width = _HUES + 2 + layout.shape[1]

    def fill(self, seen: Glimpses, nodes: Floats, pairs: Floats, start: int) -> None:
        outlines, colours = silhouettes(seen.what, self.layout)
        chroma = (colours @ _CHROMA / (colours.max(-1) + 0.05))[..., None]
        saturation, apart = np.abs(chroma), np.angle(chroma) - 2 * np.pi * np.arange(_HUES) / _HUES
        nodes[..., :_HUES] = 4 * np.exp(_TUNING * (np.cos(apart) - 1)) * (4 * saturation).clip(max=1)
        logs = np.log(outlines / self.layout.radii[-1])
        size = logs.mean(-1, keepdims=True)
        nodes[..., _HUES:] = np.concatenate([6 * saturation - 2, 3 * size + 2, 6 * (logs - size)], -1)

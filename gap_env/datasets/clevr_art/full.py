"""The slow renderer: each panel is traced whole, under lamps of its own."""

from collections.abc import Sequence

import numpy as np

from gap_env.arrays import Array, Image
from gap_env.datasets.base import stable_seed
from gap_env.datasets.cache import Arrays, cached
from gap_env.datasets.clevr_art import srgb, stage, tracer
from gap_env.datasets.clevr_art.objects import Thing
from gap_env.datasets.clevr_art.tracer import Body, Window

_SAMPLES = 4


def draw(scenes: Sequence[Sequence[Thing]], places: Array, seed: int) -> list[Image]:
    """Trace a panel for each scene, with objects at `places` and lamps jittered by `seed`.

    They are cached.
    """

    def build() -> Arrays:
        panels = [
            photograph(scene, places[k], stage.jittered_lamps(seed, k)) for k, scene in enumerate(scenes)
        ]
        return {"panels": np.stack(panels)}

    key = f"full/{stable_seed(str(scenes), seed):016x}"
    return list(cached("clevr-art", stage.VERSION, key, build)["panels"])


def photograph(scene: Sequence[Thing], places: Array, lamps: Array) -> Image:
    """Trace one RGB panel, with objects at `places` (x + iy on the ground) and these lamp positions."""
    bodies = [Body(thing.solid, place, thing.reflectance) for thing, place in zip(scene, places, strict=True)]
    light = np.zeros((*stage.FILM[::-1], 3), np.float32)
    light[tracer.FRAME] = tracer.direct_light(bodies, lamps, tracer.FRAME)
    for body in bodies:
        window = Window.around(body.hull, 1)
        covered = tracer.silhouette([body], window)
        light[window][covered] = tracer.bounced_light(bodies, lamps, window, _SAMPLES)[covered]
    return srgb.encode(tracer.squeeze(light))

"""The fast renderer: objects are traced once, alone, and laid over the ground as sprites.

A sprite holds the share of the light behind it that an object and its shadows leave, and the light that the
object adds. The latter is linear in the object's colour, so one sprite serves all colours.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from gap_env.arrays import Array, Floats, Image
from gap_env.datasets.base import stable_seed
from gap_env.datasets.cache import Arrays, cached
from gap_env.datasets.clevr_art import srgb, stage, tracer
from gap_env.datasets.clevr_art.meshes import parts
from gap_env.datasets.clevr_art.objects import SIZES, Solid, Thing
from gap_env.datasets.clevr_art.tracer import Body, Window
from gap_env.jit import kernel

Pair = tuple[float, ...]

LIGHTINGS = 6
"""Draws of the lamps' jitter, of which each panel takes one."""

_ANGLE = stage.ANGLES[len(stage.ANGLES) // 2]
_BLACK, _WHITE = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
_STEP = tuple(side / stage.SIDE for side in stage.FRAME)


class Sprite(NamedTuple):
    """One coloured object as two layers to lay over the ground, traced at the camera distance `depth`."""

    shade: Floats
    """The share of light that is left, (row, column, 3)."""
    glow: Floats
    """The light that is added."""
    corners: list[list[float]]
    """The top left corners of both, as (x, y) from the object's centre, in pixels of the frame."""
    depth: float


class _Baked(NamedTuple):
    """A sprite before it is coloured."""

    shade: Array
    black: Array
    """The glow of a black object."""
    gain: Array
    """What being white adds to it."""
    corners: Array
    depth: Array


def draw(scenes: Sequence[Sequence[Thing]], places: Array, seed: int) -> list[Image]:
    """Compose a panel for each scene, with its objects at `places` (scene, object).

    `seed` picks the lighting.
    """
    return [compose(scene, places[k], stable_seed(seed, k) % LIGHTINGS) for k, scene in enumerate(scenes)]


def compose(scene: Sequence[Thing], places: Array, lighting: int) -> Image:
    """Return the RGB panel of a scene, with each object's sprite moved to its place and scaled for depth."""
    light = _backdrop(lighting).copy()
    centres = stage.project(stage.above(places, np.array([SIZES[thing.solid.size] for thing in scene])))
    for slot, (thing, (x, y, depth)) in enumerate(zip(scene, centres.tolist(), strict=True)):
        sprite = _sprites(thing, len(scene), lighting)[slot]
        zoom = sprite.depth / depth
        for layer, (left, top), add in zip(sprite[:2], sprite.corners, (False, True), strict=True):
            corner = x + zoom * left - stage.MARGIN, y + zoom * top - stage.MARGIN
            _lay(light, layer, corner, _STEP, zoom, add)
    return srgb.encode(light)


@kernel
def _lay(light: Floats, layer: Floats, corner: Pair, step: Pair, zoom: float, add: bool) -> None:
    """Add a layer to the panel or multiply by it, sampling bilinearly as the original's squeeze does."""
    rows, columns, _ = layer.shape
    for y in range(len(light)):
        v = ((y + 0.5) * step[1] - corner[1]) / zoom - 0.5
        if not 0 <= v < rows - 1:
            continue
        upper, lower, down = layer[int(v)], layer[int(v) + 1], np.float32(v - int(v))
        for x in range(light.shape[1]):
            u = ((x + 0.5) * step[0] - corner[0]) / zoom - 0.5
            if not 0 <= u < columns - 1:
                continue
            i, j, across = np.uint64(u), np.uint64(u + 1), np.float32(u - int(u))
            for c in range(3):
                above = upper[i, c] + across * (upper[j, c] - upper[i, c])
                below = lower[i, c] + across * (lower[j, c] - lower[i, c])
                value = above + down * (below - above)
                light[y, x, c] = light[y, x, c] + value if add else light[y, x, c] * value


@cache
def _ground(lighting: int) -> Floats:
    def build() -> Arrays:
        light = tracer.direct_light([], stage.jittered_lamps(lighting), tracer.FILM)
        return {"light": cv2.blur(light, (7, 7))}  # it has no detail, only noise

    return cached("clevr-art", stage.VERSION, f"ground-{lighting}", build)["light"]


@cache
def _backdrop(lighting: int) -> Floats:
    return tracer.squeeze(_ground(lighting))


@cache
def _sprites(thing: Thing, count: int, lighting: int) -> list[Sprite]:
    """One for each slot."""
    sprites = []
    for shade, black, gain, corners, depth in _layers(thing.solid, count, lighting):
        glow = np.minimum(black + gain * np.array(thing.reflectance, np.float32), 1)
        sprites.append(Sprite(shade, glow, corners.tolist(), depth.item()))
    return sprites


@cache
def _layers(solid: Solid, count: int, lighting: int) -> list[_Baked]:
    def build() -> Arrays:
        return {
            f"{slot}-{name}": np.asarray(array, np.float32)
            for slot, place in enumerate(stage.slots(count, _ANGLE))
            for name, array in _bake(solid, place, lighting)._asdict().items()
        }

    arrays = cached("clevr-art", stage.VERSION, "-".join(map(str, (*solid, count, lighting))), build)
    return [_Baked(*(arrays[f"{slot}-{name}"] for name in _Baked._fields)) for slot in range(count)]


def _bake(solid: Solid, place: complex, lighting: int) -> _Baked:
    lamps = stage.jittered_lamps(lighting)
    black, white = Body(solid, place, _BLACK), Body(solid, place, _WHITE)
    hull = black.hull
    rays = [hull - lamp for lamp in lamps] + [-stage.TO_SUN[None]]
    shadows = [hull - ray * hull[:, 2:] / ray[:, 2:] for ray in rays]
    wide, close = Window.around(np.concatenate([hull, *shadows]), 8), Window.around(hull, 2)

    frame = _ground(lighting).copy()
    frame[wide] = tracer.direct_light([black], lamps, wide)
    shade = np.minimum(frame / _ground(lighting), 1)
    # Sampling noise on lit ground would show the window's edge, and add up over the objects.
    shade[shade.min(-1) > 0.98] = 1

    covered = tracer.silhouette([black], close)[..., None]
    behind = (shade * _ground(lighting))[close]
    samples = 8 if len(parts(solid.shape)) == 1 else 4  # only broad faces show noise
    lit = tracer.bounced_light([white], lamps, close, samples)
    # Metal reflects in its own colour only, so when black it adds nothing.
    dark = behind if solid.material == "metal" else tracer.bounced_light([black], lamps, close, samples)
    centre = stage.project(stage.above(place, SIZES[solid.size]))
    corners = np.array([(window.columns.start, window.rows.start) for window in (wide, close)]) - centre[:2]
    return _Baked(shade[wide], covered * (dark - behind), covered * (lit - dark), corners, centre[2])

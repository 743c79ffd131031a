"""Frames, by casting rays at the objects alone over a floor that is drawn once."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from gap_env.arrays import Array, Image, Ints
from gap_env.datasets.cophy.scenarios import (
    CENTRE,
    COLOURS,
    FOCAL,
    HALF_LENGTH,
    POSE,
    RADIUS,
    SIDE,
    WALL,
    Scenario,
    Solid,
)
from gap_env.jit import kernel

FLOORS = ("tiles", "gravel")
_TILES, _GRAVEL = np.array([(204, 206, 204), (138, 160, 194)]), np.array([1.16, 1, 0.76])
_SKY, _WALLS, _FAR = (252, 254, 252), (168, 170, 168), 15
_AMBIENT, _DIFFUSE = 0.6, 0.35
_LIGHT = np.array([-5, 20, 40]) / 45
_BALL, _CYLINDER = int(Solid.BALL), int(Solid.CYLINDER)


def draw(scenario: Scenario, states: Array, colours: Sequence[int], floor: str) -> Image:
    """The frames (frame, 3, height, width) of states (frame, object, 7 or more)."""
    frames = np.repeat(_background(scenario, floor)[None], len(states), 0)
    paints = np.array(list(COLOURS.values()), float)[list(colours)]
    poses, camera = np.array(states[..., POSE], float, order="C"), scenario.camera
    _cast(frames, poses, np.array(scenario.solids), paints, np.array(camera.eye, float), camera.axes)
    return frames


@cache
def _background(scenario: Scenario, floor: str) -> Image:
    camera = scenario.camera
    across, down = np.meshgrid(*((np.arange(SIDE) - centre) / FOCAL for centre in CENTRE))
    rays = np.dstack([across, down, np.ones_like(down)]) @ camera.axes
    ground = camera.eye[:2] + rays[..., :2] * camera.eye[2] / -rays[..., 2:].clip(max=-1e-6)
    if floor == "tiles":
        picture = _TILES[np.floor(ground).sum(-1).astype(int) % 2]
    else:
        picture = np.random.default_rng(0).normal(88, 32, (SIDE, SIDE, 1)).clip(10, 180) * _GRAVEL
    picture[ground[..., 1] > _FAR] = _SKY
    if scenario.walled:
        picture[np.abs(ground).max(-1) > WALL] = _WALLS
    return np.array(picture.transpose(2, 0, 1), np.uint8, order="C")


@kernel
def _cast(frames: Image, poses: Array, solids: Ints, paints: Array, eye: Array, axes: Array) -> None:
    depths = np.empty((SIDE, SIDE))
    # In the object's own frame: the camera's three axes, its position, and the way to the light.
    own, ray, normal = np.empty((5, 3)), np.empty(3), np.empty(3)
    for f in range(len(poses)):
        depths.fill(np.inf)
        for k in range(poses.shape[1]):
            for c in range(3):
                own[0, c], own[1, c], own[2, c] = axes[0, c], axes[1, c], axes[2, c]
                own[3, c], own[4, c] = eye[c] - poses[f, k, c], _LIGHT[c]
            _unturn(own, poses[f, k])
            reach = 0.5 if solids[k] == _BALL else 1.6 if solids[k] == _CYLINDER else 0.87
            ahead = -_dot(own[3], own[2])
            left, right = _span(-_dot(own[3], own[0]), ahead, reach, CENTRE[0])
            top, bottom = _span(-_dot(own[3], own[1]), ahead, reach, CENTRE[1])
            for y in range(top, bottom):
                for x in range(left, right):
                    for c in range(3):
                        ray[c] = ((x - CENTRE[0]) * own[0, c] + (y - CENTRE[1]) * own[1, c]) / FOCAL + own[
                            2, c
                        ]
                    depth = _meet(solids[k], own, ray, normal)
                    if depth < depths[y, x]:
                        depths[y, x] = depth
                        lit = normal[0] * own[4, 0] + normal[1] * own[4, 1] + normal[2] * own[4, 2]
                        for c in range(3):
                            frames[f, c, y, x] = 255 * paints[k, c] * (_AMBIENT + _DIFFUSE * max(lit, 0))


@kernel
def _dot(first: Array, second: Array) -> float:
    return float(first[0] * second[0] + first[1] * second[1] + first[2] * second[2])


@kernel
def _unturn(vectors: Array, pose: Array) -> None:
    x, y, z, w = -pose[3], -pose[4], -pose[5], pose[6]
    for v in vectors:
        a, b, c = 2 * (y * v[2] - z * v[1]), 2 * (z * v[0] - x * v[2]), 2 * (x * v[1] - y * v[0])
        v[0] += w * a + y * c - z * b
        v[1] += w * b + z * a - x * c
        v[2] += w * c + x * b - y * a


@kernel
def _span(offset: float, ahead: float, reach: float, centre: float) -> tuple[int, int]:
    """The pixels along one axis that a ball of radius `reach` can cover."""
    near, far = max(ahead - reach, 1e-3), max(ahead + reach, 1e-3)
    low = min((offset - reach) / near, (offset - reach) / far) * FOCAL + centre
    high = max((offset + reach) / near, (offset + reach) / far) * FOCAL + centre
    return int(max(low, 0)), int(min(high + 1, SIDE))


@kernel
def _meet(solid: int, own: Array, ray: Array, normal: Array) -> float:
    """The depth at which the ray enters the solid, or infinity. Each axis is round, or has two flat faces."""
    enter, leave, face = 0.0, np.inf, -1
    square, half, rest = 0.0, 0.0, -(RADIUS**2)
    for c in range(3):
        if solid == _BALL or (solid == _CYLINDER and c != 1):
            square, half, rest = square + ray[c] ** 2, half + ray[c] * own[3, c], rest + own[3, c] ** 2
        else:
            middle = -own[3, c] / ray[c]
            margin = (HALF_LENGTH if solid == _CYLINDER else RADIUS) / abs(ray[c])
            if middle - margin > enter:
                enter, face = middle - margin, c
            leave = min(leave, middle + margin)
    if square:
        if half**2 < square * rest:
            return np.inf
        root = np.sqrt(half**2 - square * rest)
        if (-half - root) / square > enter:
            enter, face = (-half - root) / square, -1
        leave = min(leave, (-half + root) / square)
    if not 0 < enter < leave:
        return np.inf
    for c in range(3):
        if face >= 0:
            normal[c] = -np.sign(ray[c]) * (c == face)
        else:
            normal[c] = (own[3, c] + enter * ray[c]) / RADIUS * (solid == _BALL or c != 1)
    return enter

"""Random shaded solids: a profile that is swept about an upright axis, in a few flat sides or smoothly."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from gap_env.arrays import Array
from gap_env.jit import kernel
from gap_reasoners.pretraining.geometry import along, farthest_miss

_ROUND = 24
_SIDES = (3, 4, 4, 4, 6, _ROUND, _ROUND, _ROUND, _ROUND, _ROUND)


@dataclass(frozen=True)
class Solid:
    """A profile that is turned about an axis, in so many `sides`."""

    profile: Array
    """Radius + i × height, from the bottom to the top."""
    sides: int
    tilt: float
    """Of the axis, in radians."""

    @cached_property
    def vertices(self) -> Array:
        """(profile point, side, xyz), with y up, within the unit sphere."""
        ring = np.exp(2j * np.pi * np.arange(self.sides + 1) / self.sides)
        around = self.profile.real[:, None] * ring * (1.2 if self.sides < 5 else 1)
        vertices = np.stack([around.real, self.profile.imag[:, None] + 0 * around.real, around.imag], -1)
        return np.asarray(vertices / np.linalg.norm(vertices, axis=-1).max())

    def seen_from(self, azimuth: float, elevation: float, aspect: float) -> Array:
        """The vertices with x right, y down and z towards the eye."""
        pose = _turn(1, 2, elevation) @ _turn(0, 1, self.tilt) @ _turn(0, 2, azimuth)
        return np.asarray(self.vertices @ (pose.T * [1, -aspect, 1]))


def _turn(first: int, second: int, angle: float) -> Array:
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = np.cos(angle)
    matrix[second, first], matrix[first, second] = np.sin(angle), -np.sin(angle)
    return matrix


def random_solid(random: Generator) -> Solid:
    """A solid of a random profile, height and tilt."""
    choice, sides = random.random(), int(random.choice(_SIDES))
    height = float(np.exp(random.normal(0, 0.15 if random.random() < 0.6 else 0.5)))
    arc = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 13))
    if choice < 0.5:  # straight walls, which may taper
        top = 1 if choice < 0.33 else random.uniform(0, 0.7) * (random.random() < 0.5)
        profile = np.array([-1j, 0.94 - 1j, 1 - 0.94j, top + 0.94j, 0.94 * top + 1j, 1j])
    elif choice < 0.8:  # from a spindle to a barrel
        power = 1 if choice < 0.7 else random.uniform(0.5, 2)
        profile = np.abs(arc.real) ** power + 1j * np.sign(arc.imag) * np.abs(arc.imag) ** power
        sides = _ROUND if choice < 0.72 else sides
    elif choice < 0.86:  # a ring
        profile = 1 + arc**2 * random.uniform(0.25, 0.6)
    else:  # a vase
        count = random.integers(3, 7)
        walls = random.uniform(0.2, 1, count) + 1j * np.linspace(-1, 1, count)
        profile = np.concatenate([[-1j], walls, [1j]])
    tilt = random.uniform(0, np.pi) * (random.random() < 0.12)
    return Solid(profile.real + 1j * height * profile.imag, sides, tilt)


def solid_variant(solid: Solid, random: Generator) -> Solid:
    """A solid that would not pass for this one from another side."""
    while True:
        other = replace(random_solid(random), tilt=solid.tilt)
        first, second = (along(each.profile / np.abs(each.profile).max(), 24) for each in (solid, other))
        if farthest_miss(first, second) > 0.22 or {solid.sides, other.sides} in ({3, _ROUND}, {4, _ROUND}):
            return other


def shade(
    vertices: Array, colour: Array, ground: Array, gloss: float, lamps: Array, random: Generator
) -> Array:
    """The colour of each face. A gloss of 1 is metal, which mirrors the ground below and a darker room above.

    Each lamp is a vector towards it, as long as it is bright.
    """
    normals = np.cross(vertices[1:, 1:] - vertices[:-1, :-1], vertices[:-1, 1:] - vertices[1:, :-1])
    normals /= np.copysign(np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-9, normals[..., 2:])
    mirrored, brightness = 2 * normals * normals[..., 2:] - [0, 0, 1], np.linalg.norm(lamps, axis=1)
    matte = 0.45 + (normals @ lamps.T).clip(0).sum(-1, keepdims=True)
    glints = (np.exp(25 * (mirrored @ lamps.T / brightness - 1)) @ brightness)[..., None]
    floor = (6 * (mirrored[..., 1:2] - 0.5 * mirrored[..., 2:]) + 0.5).clip(0, 1)
    blotches = 1 - 0.5 * (mirrored @ random.normal(size=(3, 1)) > 0.9)
    metal = (random.uniform(0.25, 0.7) * (1 - floor) + floor * (0.55 + 0.7 * ground.mean())) * blotches
    lit = colour * ((1 - gloss) * matte + gloss * metal) + glints * (0.05 + gloss * (2 * colour + 0.5))
    return np.asarray(255 * lit.clip(0, 1), np.uint8)


@kernel
def draw_faces(canvas: Array, points: Array, depths: Array, colours: Array) -> None:
    """Fill the quadrilaterals of a lattice of points, the nearest on top."""
    height, width, channels = canvas.shape
    nearest = np.full((height, width), -9, np.float32)
    for i in range(points.shape[0] - 1):
        for j in range(points.shape[1] - 1):
            for m, n in ((i + 1, j), (i, j + 1)):
                origin, depth = points[i, j], depths[i, j]
                u, v = points[m, n] - origin, points[i + 1, j + 1] - origin
                area = u.real * v.imag - u.imag * v.real
                if abs(area) < 1e-6:
                    continue
                low_x, high_x = origin.real + min(0, u.real, v.real), origin.real + max(0, u.real, v.real)
                low_y, high_y = origin.imag + min(0, u.imag, v.imag), origin.imag + max(0, u.imag, v.imag)
                for y in range(max(int(low_y), 0), min(int(high_y) + 1, height)):
                    for x in range(max(int(low_x), 0), min(int(high_x) + 1, width)):
                        dx, dy = x - origin.real, y - origin.imag
                        s, t = (dx * v.imag - dy * v.real) / area, (u.real * dy - u.imag * dx) / area
                        z = depth + s * (depths[m, n] - depth) + t * (depths[i + 1, j + 1] - depth)
                        if min(s, t, 1 - s - t) >= -1e-6 and z > nearest[y, x]:
                            nearest[y, x] = z
                            for c in range(channels):
                                canvas[y, x, c] = colours[i, j, c]

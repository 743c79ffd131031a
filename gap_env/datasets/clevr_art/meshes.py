"""Triangle meshes of the shapes, in units of an object's size and about its centre, 1 above the ground."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gap_env.arrays import Array

Triple = tuple[float, float, float]


class Part(NamedTuple):
    """One surface of a shape, as a grid of points that `faces` joins into triangles."""

    points: Array
    """A grid, (row, column, 3), whose columns close into rings."""
    normals: Array | None
    """`None` leaves the faces flat."""
    grey: float | None = None
    """The reflectance of a matte part that does not take the object's colour."""

    @property
    def faces(self) -> Array:
        """The triangles, (face, 3), as indices into the flattened `points`."""
        here = np.arange(self.points.size // 3).reshape(self.points.shape[:2])
        beside = np.roll(here, -1, 1)
        corners = [here[:-1], beside[:-1], beside[1:], here[:-1], beside[1:], here[1:]]
        return np.stack(corners, -1).reshape(-1, 3)

    def placed(self, centre: Triple, pitch: float = 0, roll: float = 0, yaw: float = 0) -> "Part":
        """Return the part turned by degrees about x (roll), y (pitch) and z (yaw), then moved by `centre`."""
        turn = np.eye(3)
        for degrees, (a, b) in ((roll, (1, 2)), (pitch, (2, 0)), (yaw, (0, 1))):
            step, cos, sin = np.eye(3), np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
            step[[a, a, b, b], [a, b, a, b]] = cos, sin, -sin, cos
            turn = turn @ step
        normals = None if self.normals is None else self.normals @ turn
        return Part(self.points @ turn + centre, normals, self.grey)


def _lathe(radii: Array, heights: Array, angles: Array) -> Array:
    ring = np.outer(radii, np.exp(1j * angles))
    return np.stack([ring.real, ring.imag, np.broadcast_to(heights[:, None], ring.shape)], -1)


def _quarters(first: int, count: int, steps: int) -> Array:
    """Angles over quarter turns, with one on each side of every boundary: a flat face lies between them."""
    quarter = np.linspace(1e-4, 1 - 1e-4, steps)
    return np.asarray(np.add.outer(np.arange(first, first + count), quarter).ravel() * np.pi / 2)


def _rounded(half: Triple, radius: float, grey: float | None = None, disc: bool = False) -> Part:
    """A box, or an upright cylinder, with rounded edges. At the greatest radius it is a ball."""
    steps = 9 if disc and grey is None else 4
    latitudes = np.concatenate([[-np.pi / 2], _quarters(-1, 2, steps), [np.pi / 2]])
    longitudes = _quarters(0, 4, steps)
    normals = _lathe(np.cos(latitudes), np.sin(latitudes), longitudes)
    core = _lathe(np.ones_like(latitudes), np.sign(latitudes), longitudes)
    points = (core if disc else np.sign(core)) * np.subtract(half, radius) + radius * normals
    points[[0, -1], :, :2] = 0
    return Part(points, normals, grey)


def _torus() -> Part:
    tube, ring = np.linspace(0, 2 * np.pi, 17), np.linspace(0, 2 * np.pi, 40, endpoint=False)
    return Part(
        _lathe(1 + np.cos(tube) / 4, np.sin(tube) / 4, ring), _lathe(np.cos(tube), np.sin(tube), ring)
    )


def _pyramid() -> Part:
    sides, heights = np.array([(0, -1), (0.8, -1), (0.9, -0.97), (0.97, -0.9), (1, -0.8), (0, 0.89)]).T
    return Part(_lathe(np.sqrt(2) * sides, heights, (np.arange(4) + 0.5) * np.pi / 2), None)


_TYRE, _GLASS, _STEEL = 0.02, 0.05, 0.6


def _wheels(radius: float, xs: tuple[float, ...], ys: tuple[float, ...]) -> list[Part]:
    tyre = _rounded((radius, radius, 0.11), 0.08, _TYRE, disc=True)
    hub = _rounded((radius / 2, radius / 2, 0.13), 0.02, _STEEL, disc=True)
    return [part.placed((x, y, radius - 1), roll=90) for part in (tyre, hub) for x in xs for y in ys]


def _vehicle(shape: str) -> list[Part]:
    """Return the parts of a car, bus, plane or motorbike that faces along x."""
    if shape == "car":
        return [
            _rounded((1.35, 0.6, 0.25), 0.18).placed((0, 0, -0.52)),
            _rounded((0.72, 0.52, 0.3), 0.2, _GLASS).placed((-0.15, 0, -0.18)),
            _rounded((0.56, 0.46, 0.05), 0.05).placed((-0.15, 0, 0.11)),
            *_wheels(0.3, (-0.8, 0.8), (-0.54, 0.54)),
        ]
    if shape == "bus":
        window = _rounded((0.22, 0.57, 0.2), 0.03, _GLASS)
        return [
            _rounded((1.45, 0.55, 0.65), 0.14).placed((0, 0, -0.12)),
            _rounded((1.47, 0.42, 0.24), 0.03, _GLASS).placed((0, 0, 0.1)),
            *(window.placed((x, 0, 0.14)) for x in (-1.05, -0.525, 0, 0.525, 1.05)),
            *_wheels(0.28, (-0.9, 0.9), (-0.5, 0.5)),
        ]
    if shape == "plane":
        wing, engine = _rounded((0.27, 0.75, 0.04), 0.04), _rounded((0.24, 0.11, 0.11), 0.1, _STEEL)
        return [
            _rounded((1.45, 0.24, 0.24), 0.24).placed((0, 0, -0.45)),
            _rounded((0.2, 0.17, 0.12), 0.12, _GLASS).placed((1.05, 0, -0.28)),
            _rounded((0.17, 0.55, 0.03), 0.03).placed((-1.2, 0, -0.35)),
            _rounded((0.2, 0.04, 0.42), 0.04).placed((-1.22, 0, 0.05), pitch=-22),
            *(wing.placed((0, 0.72 * side, -0.48), yaw=20 * side) for side in (-1, 1)),
            *(engine.placed((0.3, 0.65 * side, -0.62)) for side in (-1, 1)),
            *_wheels(0.14, (-0.3, 0.9), (0,)),
        ]
    return [
        _rounded((0.42, 0.22, 0.22), 0.2).placed((0.22, 0, 0.05), pitch=-12),
        _rounded((0.6, 0.17, 0.12), 0.1).placed((-0.65, 0, -0.02), pitch=10),
        _rounded((0.36, 0.18, 0.06), 0.06, _TYRE).placed((-0.48, 0, 0.13)),
        _rounded((0.34, 0.18, 0.24), 0.08, _STEEL).placed((0, 0, -0.42)),
        _rounded((0.06, 0.15, 0.55), 0.05).placed((0.72, 0, -0.05), pitch=-22),
        _rounded((0.05, 0.5, 0.05), 0.05, _TYRE).placed((0.5, 0, 0.48)),
        *_wheels(0.45, (-0.9, 0.9), (0,)),
    ]


@cache
def parts(shape: str) -> list[Part]:
    """Return the meshes of a cube, cylinder, sphere, pyramid, torus or vehicle, by its name."""
    match shape:
        case "cube":
            return [_rounded((1, 1, 1), 0.2)]
        case "cylinder":
            return [_rounded((1, 1, 1), 0.07, disc=True)]
        case "sphere":
            return [_rounded((1, 1, 1), 1, disc=True)]
        case "pyramid":
            return [_pyramid()]
        case "torus":
            return [_torus()]
        case _:
            # Shrunk to stay in the frame, and turned to show both side and nose.
            shrunk = (part._replace(points=0.85 * part.points) for part in _vehicle(shape))
            return [part.placed((0, 0, -0.15), yaw=15) for part in shrunk]

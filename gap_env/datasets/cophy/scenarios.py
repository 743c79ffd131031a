"""The three scenes: their objects, their cameras, and the frames that a problem uses."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from gap_env.arrays import Array, Floats

SIDE, FPS = 112, 25
FOCAL = SIDE / 2 / np.tan(np.radians(30))
"""In pixels, for a field of view of 60°."""
CENTRE = (SIDE / 2, SIDE / 2 - 1)
"""The column and row straight ahead, as PyBullet draws."""
TIMES = 6
COLOURS = {"red": (1, 0, 0), "green": (0, 1, 0), "blue": (0, 0, 1), "yellow": (1, 1, 0)}
"""They tell the objects apart in every frame, and are in the order of an answer's trajectories."""

# A state is 13 numbers, as in the official files.
POSITION, TURN, VELOCITY, SPIN = slice(0, 3), slice(3, 7), slice(7, 10), slice(10, 13)
POSE = slice(0, 7)
RADIUS, HALF_LENGTH, WALL = 0.5, 1.5, 4.3


class Solid(IntEnum):
    """The shape of a simulated object."""

    BALL = 0
    CYLINDER = 1
    """Its axis is its own y, as in the official files."""
    CUBE = 2


@dataclass(frozen=True)
class Camera:
    """A pinhole camera at `eye` that looks at `target`, with z upwards."""

    eye: tuple[float, float, float]
    target: tuple[float, float, float]

    @cached_property
    def axes(self) -> Array:
        """Rows that point right, down and ahead."""
        ahead = np.subtract(self.target, self.eye)
        right = np.cross(ahead, (0, 0, 1))
        axes = np.array([right, np.cross(ahead, right), ahead])
        return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))

    def pixels(self, positions: Array) -> Array:
        """Project positions in the scene (..., 3) to (column, row) in the picture, (..., 2)."""
        seen = (positions - self.eye) @ self.axes.T
        return np.asarray(FOCAL * seen[..., :2] / seen[..., 2:].clip(0.01) + CENTRE)

    def locations(self, positions: Array) -> Floats:
        """Project positions (..., 3) to locations (..., 2) in [−1, 1].

        One outside the picture goes to its edge.
        """
        return np.asarray((self.pixels(positions) * 2 / (SIDE - 1) - 1).clip(-1, 1), np.float32)


@dataclass(frozen=True)
class Scenario:
    """One task's scene: its objects, camera, length in frames and physical constants."""

    name: str
    official: str
    """The name of its lists of ids."""
    solids: tuple[Solid, ...]
    camera: Camera
    frames: int
    times: tuple[int, ...]
    """The frames of B that are shown, and of D that are asked for. They thin out as motion settles."""
    friction: float
    restitution: float
    substeps: int
    walled: bool = False

    @property
    def shown(self) -> list[int]:
        """The numbers of the frames that a problem uses: the first, and then `times`."""
        return [0, *self.times]


_ABOVE, _ASIDE = Camera((0, 0.01, 8), (0, 0, 0)), Camera((0, -7, 4.5), (0, 0, 1.5))
_LONG, _SHORT = (10, 25, 45, 70, 105, 145), (5, 10, 20, 35, 50, 70)

BALLS = Scenario("balls", "ballsCF_4", (Solid.BALL,) * 4, _ABOVE, 150, _LONG, 0, 1, 1, walled=True)
COLLISION = Scenario("collision", "collision", (Solid.CYLINDER, Solid.BALL), _ASIDE, 75, _SHORT, 0.5, 1, 20)
TOWER = Scenario("tower", "blocktowerCF_4", (Solid.CUBE,) * 4, _ASIDE, 150, _LONG, 0.5, 0, 2)
SCENARIOS = {scenario.name: scenario for scenario in (BALLS, COLLISION, TOWER)}

"""CLEVR's base scene: the camera, the lights, and where objects stand. World z is up."""

import numpy as np

from gap_env.arrays import Array
from gap_env.datasets.art.randomness import uniforms
from gap_env.datasets.base import stable_seed

VERSION = 1
"""Of all that decides how a render looks. Raising it retires the cached ones."""

SIDE = 128
"""Of a panel, to which the whole frame is squeezed."""
FRAME = (256, 192)
"""Width and height, in pixels. The original's is 320×240, most of which the squeeze skips."""
MARGIN = 24
FILM = (FRAME[0] + 2 * MARGIN, FRAME[1] + 2 * MARGIN)
"""The frame and a margin, so that a sprite can move inwards without showing a cut edge."""
FOCAL_LENGTH = FRAME[0] * 350 / 320
CAMERA = np.array([7.481, -6.508, 5.344])
ANGLES = range(135, 150)

LAMPS = (  # position, side, strength, colour
    ((6.447, -2.905, 4.258), 0.5, 100, (1, 0.932, 0.817)),
    ((-4.671, -4.014, 3.011), 0.5, 30, (0.762, 0.818, 1)),
    ((-1.169, 2.646, 5.816), 1.0, 50, (1, 1, 1)),
)
TO_SUN, SUN_IRRADIANCE = np.array([0.415, -0.195, 0.889]), 0.45
GROUND_REFLECTANCE = 0.8

_COLUMNS = {4: (1.4, -1.4), 6: (2.8, 0, -2.8)}
_SLOTS = {n: np.array([complex(x, y) for x in (2.8, -2.8) for y in ys]) for n, ys in _COLUMNS.items()}
_AHEAD = -CAMERA / np.linalg.norm(CAMERA)
_RIGHT = np.cross(_AHEAD, (0, 0, 1)) / np.hypot(*_AHEAD[:2])
_VIEW = np.array([_RIGHT, np.cross(_AHEAD, _RIGHT), _AHEAD]).T


def slots(count: int, degrees: float) -> Array:
    """Where objects stand, as x + iy, from left to right and the back row first."""
    return np.asarray(_SLOTS[count] * np.exp(1j * np.radians(degrees)))


def jittered_slots(panels: int, count: int, seed: int) -> Array:
    """Return jittered places (panel, object) as x + iy, for `count` objects. All panels share one angle."""
    luck = uniforms(1 + 2 * panels * count, seed)
    shifts = (0.2 * luck[1:] - 0.1).view(complex).reshape(panels, count)
    return np.asarray(slots(count, ANGLES[int(luck[0] * len(ANGLES))]) + shifts)


def jittered_lamps(*seed: int) -> Array:
    """The lamps' positions, (3, 3)."""
    shifts = 2 * uniforms(9, stable_seed("lamps", *seed)).reshape(3, 3) - 1
    return np.asarray(shifts + np.array([lamp[0] for lamp in LAMPS]))


def above(places: Array | complex, height: Array | float) -> Array:
    """Points (..., 3) over places on the ground."""
    ground = np.asarray(places)
    return np.stack([ground.real, ground.imag, np.broadcast_to(height, ground.shape)], -1)


def project(points: Array) -> Array:
    """From (..., 3) in the world to x and y from the film's top left corner, and depth."""
    seen = (points - CAMERA) @ _VIEW
    seen[..., :2] = FOCAL_LENGTH * seen[..., :2] / seen[..., 2:] + np.divide(FILM, 2)
    return np.asarray(seen)

"""Where the shapes of an image start, which way they head, and how large they are."""

import cmath

import numpy as np

from gap_env.arrays import Array
from gap_env.jit import kernel

_TRIES = 300
_BOUND = 360


@kernel
def place(ends: Array, least: float, most: float, seed: int) -> Array:
    """Poses (image, shape, 2) for stroke ends (image, shape, end), all complex and in canvas units.

    A pose takes a shape's point p to pose[0] + pose[1] × p.
    """
    np.random.seed(seed)  # numba's own generator, not NumPy's
    images, shapes = ends.shape[:2]
    poses, trial = np.empty((images, shapes, 2), np.complex128), np.empty((shapes, 2), np.complex128)
    for image in range(images):
        scales, best = np.asarray(np.random.uniform(least, most, shapes)), np.inf
        for _ in range(_TRIES):
            _propose(trial, scales)
            reach = 0.0
            for shape in range(shapes):
                for end in ends[image, shape]:
                    point = trial[shape, 0] + trial[shape, 1] * end
                    reach = max(reach, abs(point.real), abs(point.imag))
            if reach < best:
                poses[image], best = trial, reach
            if reach <= _BOUND:
                break
    return poses


@kernel
def _propose(poses: Array, scales: Array) -> None:
    heading = cmath.rect(1.0, np.random.uniform(0, 2 * np.pi))
    first = heading * np.random.uniform(125 if len(poses) == 2 else 0, 250)
    poses[0, 0], poses[0, 1] = first, scales[0] * heading
    while len(poses) == 2:
        second = complex(np.random.uniform(-300, 300), np.random.uniform(-300, 300))
        apart = second - first
        if abs(apart) >= 300 and min(abs(apart.real), abs(apart.imag)) >= 45:
            turn = np.random.uniform(-np.pi / 3, np.pi / 3)
            poses[1, 0], poses[1, 1] = second, heading * cmath.rect(scales[1], turn)
            return

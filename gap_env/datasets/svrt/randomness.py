"""SplitMix64 random numbers: unlike NumPy's generators, cheap to seed and to pass to a kernel."""

import math

import numpy as np
from numpy.typing import NDArray

from gap_env.jit import kernel

Rng = NDArray[np.uint64]  # (1,): the state, advanced in place

STRIDE = np.uint64(0x9E3779B97F4A7C15)


def seeded(seed: int, stream: int) -> Rng:
    """A generator unrelated to that of any other seed or stream."""
    rng = np.array([seed], np.uint64)
    rng[0] = int(bits(rng)) ^ stream
    rng[0] = bits(rng)
    return rng


@kernel
def bits(rng: Rng) -> np.uint64:
    """64 random bits."""
    word: np.uint64 = rng[0] + STRIDE
    rng[0] = word
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def point(rng: Rng, low: float, high: float) -> complex:
    """A uniform point x + iy of the square [low, high)²."""
    word = bits(rng)
    step = (high - low) / 2.0**32
    return complex(low + step * float(word >> np.uint64(32)), low + step * float(np.uint32(word)))


@kernel
def uniform(rng: Rng, low: float, high: float) -> float:
    """A uniform real in [low, high)."""
    return point(rng, low, high).real


@kernel
def turn(angle: float) -> complex:
    """The factor that turns a point by `angle` radians."""
    return complex(math.cos(angle), math.sin(angle))


@kernel
def direction(rng: Rng) -> complex:
    """A uniform point of the unit circle."""
    return turn(uniform(rng, 0.0, math.tau))


def coin(rng: Rng) -> bool:
    """Draw true or false, with equal chances."""
    return uniform(rng, 0.0, 1.0) < 0.5

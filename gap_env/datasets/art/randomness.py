"""Random choices that are pure functions of their arguments, whatever the version of NumPy."""

import hashlib

import numpy as np

from gap_env.arrays import Array

_WORD = 2**64 - 1


def uniforms(count: int, seed: int) -> Array:
    """Numbers in [0, 1), from a 64-bit seed."""
    return np.asarray(np.frombuffer(hashlib.shake_128(seed.to_bytes(8)).digest(4 * count), "<u4") / 2**32)


def shuffled(position: int, count: int, seed: int) -> int:
    """Where a permutation of `range(count)` sends a position. It needs no table, so `count` may be huge."""
    # A Feistel network permutes the next power of four; following its cycles leads back into the range.
    bits = ((count - 1).bit_length() + 1) // 2
    while True:
        high, low = divmod(position, 1 << bits)
        for turn in range(4):
            mixed = (seed + 4 * low + turn) * 0x9E3779B97F4A7C15 & _WORD
            mixed = (mixed ^ mixed >> 32) * 0xBF58476D1CE4E5B9 & _WORD
            high, low = low, high ^ mixed >> 64 - bits
        position = high << bits | low
        if position < count:
            return (position + seed) % count  # small networks favour some positions, and the turn evens it

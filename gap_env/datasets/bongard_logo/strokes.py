"""Programs for a pen: what a puzzle is before it is placed and drawn."""

import cmath
from enum import IntEnum
from typing import NamedTuple


class Style(IntEnum):
    """How a stroke is drawn: as a plain line, a zigzag, or a row of small circles, squares or triangles."""

    NORMAL = 0
    ZIGZAG = 1
    CIRCLE = 2
    SQUARE = 3
    TRIANGLE = 4


class Stroke(NamedTuple):
    """Turn, then move. Angles are in radians, and left is positive."""

    length: float
    """Along the path. It is negative for an arc that runs backwards."""
    sweep: float = 0.0
    """How far the heading turns during the move: 0 for a line."""
    turn: float = 0.0
    style: int = Style.NORMAL


Shape = tuple[Stroke, ...]
Scene = tuple[Shape, ...]
"""The one or two shapes of an image."""


class Programs(NamedTuple):
    """A puzzle before it is drawn: its concept, its official split, and seven scenes of each label."""

    concept: tuple[str, ...]
    """Its parts, as problem names give them: stroke counts, shapes or attributes."""
    split: str
    positives: list[Scene]
    negatives: list[Scene]


def ends(shape: Shape) -> list[complex]:
    """The start, at 0 and heading along the real axis, and the end of each stroke."""
    points, heading = [0j], 0.0
    for length, sweep, turn, _ in shape:
        chord = length * (cmath.exp(1j * sweep) - 1) / (1j * sweep) if sweep else length
        points.append(points[-1] + chord * cmath.exp(1j * (heading + turn)))
        heading += turn + sweep
    return points

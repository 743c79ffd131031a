"""What the detailed world adds: figures of several parts, and variants that differ only a little."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from gap_env.arrays import Array
from gap_reasoners.encoders.objects.boxes import bounds
from gap_reasoners.pretraining.figures import KINDS, PATTERNS, Figure, Stroke, stretched, variant
from gap_reasoners.pretraining.geometry import along, contact_shifts, farthest_miss

_LEAST_MISS, _LEAST_PIXELS = 0.035, 0.6
"""Some point of a variant misses the figure by this share of its radius, and by this many pixels."""
_TRIES = 8


def random_cluster(random: Generator) -> Figure:
    """Two to six parts that count as one figure: scattered, touching, stacked, or inside the first."""
    layout = random.choice(["scattered", "touching", "stacked", "nested"], p=[0.35, 0.25, 0.15, 0.25])
    count = int(random.choice([2, 3, 3, 4, 5, 6] if layout in ("scattered", "stacked") else [2, 2, 2, 3, 4]))
    alike, first = random.random() < 0.5, _part(random)
    parts = [first if alike else _part(random) for _ in range(count)]
    if layout == "touching":
        return Figure.of("cluster", _touching(parts, alike, random))
    sizes = random.uniform(0.08, 0.45) * (np.ones(count) if alike else random.uniform(0.6, 1.4, count))
    places = random.uniform(-1, 1, (count, 2)) @ [1, 1j]
    if layout == "nested":
        parts[0] = _part(random, closed=True)._replace(paint="line")
        sizes[0], places[0] = 1.8, 0
        sizes[1:] *= 1.4
        places *= 0.75
    elif layout == "stacked":
        return _stacked(count, random)
    strokes = [_moved(*each) for each in zip(parts, sizes, places, strict=True)]
    return Figure.of("cluster", strokes, random.uniform(0.04, 0.14) * (random.random() < 0.25))


def _part(random: Generator, closed: bool = False) -> Stroke:
    kinds = ["regular", "regular", "regular", "polygon", "contour", "polyline", "curve"]
    stroke = KINDS[kinds[random.integers(5 if closed else 7)]](random).strokes[0]
    centre, radius = bounds(stroke.points)
    turn = 1 if random.random() < 0.6 else np.exp(2j * np.pi * random.random())
    filled = stroke.paint == "body" and random.random() < 0.45
    return Stroke((stroke.points - centre) / radius * turn, "ink" if filled else "line")


def _moved(stroke: Stroke, size: complex, place: complex) -> Stroke:
    return stroke._replace(points=stroke.points * size + place)


def _touching(parts: list[Stroke], alike: bool, random: Generator) -> list[Stroke]:
    strokes = parts[:1]
    for part in parts[1:]:
        part = _moved(part, 1 if alike else random.uniform(0.4, 1.1), 0)
        direction = np.exp(
            2j * np.pi * (random.random() if random.random() < 0.5 else random.integers(8) / 8)
        )
        fixed = np.concatenate([along(each.points, 48) for each in strokes])
        _, shift = contact_shifts(along(part.points, 48), fixed, direction, 0.1)
        strokes.append(_moved(part, 1, direction * max(shift - 0.08, 0.3)))
    return strokes


def _stacked(count: int, random: Generator) -> Figure:
    """Rows of bars, each whole, short or broken."""
    strokes = []
    for row in np.linspace(-1j, 1j, count) * random.uniform(0.4, 1):
        ends = [[-1, 1], np.sort(random.uniform(-1, 1, 2)) + np.array([-0.1, 0.1]), [-1, -0.3, 0.3, 1]]
        strokes += [Stroke(bar + row) for bar in np.reshape(ends[random.integers(3)], (-1, 2))]
    return Figure.of("cluster", strokes, random.uniform(0.2, 0.55) / count * (random.random() < 0.7))


def fine_variant(figure: Figure, radius: float, random: Generator) -> tuple[Figure, bool]:
    """Like `variant`, for a figure of this radius in pixels, but often with a smaller change."""
    if figure.kind != "cluster" and random.random() < 0.45:
        return variant(figure, random)
    if figure.kind == "curve" and random.random() < 0.4:
        strokes, k = list(figure.strokes), random.integers(len(figure.strokes))
        others = [each for each in PATTERNS if each != strokes[k].pattern]
        strokes[k] = strokes[k]._replace(pattern=others[random.integers(len(others))])
        return replace(figure, strokes=tuple(strokes)), False
    for _ in range(_TRIES):
        other = _changed(figure, random)
        if farthest_miss(figure.samples, other.samples) > max(_LEAST_MISS, _LEAST_PIXELS / radius):
            return other, False
    return (random_cluster(random), False) if figure.kind == "cluster" else variant(figure, random)


def _changed(figure: Figure, random: Generator) -> Figure:
    """A little stretched, or with one part moved, resized, replaced or left out."""
    strokes, choice = list(figure.strokes), random.random()
    if len(strokes) == 1 or choice < 0.12:
        axis = 1j ** random.integers(2) if random.random() < 0.7 else np.exp(2j * np.pi * random.random())
        factor = random.uniform(0.8, 0.96) ** random.choice([-1, 1])
        return figure.mapped(partial(stretched, factor=factor, axis=axis))
    k = random.integers(len(strokes))
    centre, radius = bounds(strokes[k].points)
    centred: Array = strokes[k].points - centre
    if choice < 0.55:
        push = random.uniform(0.12, 0.7) * np.exp(2j * np.pi * random.random())
        strokes[k] = _moved(strokes[k], 1, push)
    elif choice < 0.7:
        size = random.uniform(0.5, 0.85) ** random.choice([-1, 1])
        strokes[k] = strokes[k]._replace(points=centred * size + centre)
    elif choice < 0.9 or len(strokes) == 2:
        strokes[k] = _moved(_part(random), radius, centre)
    else:
        del strokes[k]
    return Figure.of(figure.kind, strokes, figure.weight)

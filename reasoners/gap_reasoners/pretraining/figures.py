"""Random flat figures, and near variants of them. Points are complex numbers x + iy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from gap_env.arrays import Array
from gap_reasoners.encoders.objects.boxes import bounds
from gap_reasoners.pretraining.geometry import along, farthest_miss

Pattern = Literal["plain", "wave", "beads", "dashes"]
PATTERNS: tuple[Pattern, ...] = ("plain", "wave", "beads", "dashes")
_SAMPLES = 160
_CLEARLY_DIFFERENT = 0.08
"""The share of its radius by which some point of a variant must miss the figure."""


class Stroke(NamedTuple):
    """One path of a figure, as complex points, and how it is painted."""

    points: Array
    """A closed stroke ends where it begins."""
    paint: Literal["line", "body", "ink", "hole"] = "line"
    """A body takes the figure's fill, if it has one. Ink is always filled, and a hole shows the ground."""
    pattern: Pattern = "plain"


@dataclass(frozen=True)
class Figure:
    """Strokes about the origin, at radius 1."""

    kind: str
    strokes: tuple[Stroke, ...]
    samples: Array
    """Points spread evenly along the strokes."""
    weight: float = 0.0
    """The width of its lines as a share of its radius, or 0 for the scene's pen."""
    family: int = 0
    """Figures of one family above 0 have the same shape. A regular polygon's is its number of sides."""

    @classmethod
    def of(cls, kind: str, strokes: list[Stroke], weight: float = 0.0, family: int = 0) -> "Figure":
        lengths = np.array([np.abs(np.diff(each.points)).sum() for each in strokes]) + 1e-6
        counts = (lengths / lengths.sum() * _SAMPLES).astype(int) + 2
        samples = np.concatenate([along(each.points, n) for each, n in zip(strokes, counts, strict=True)])
        centre, radius = bounds(np.concatenate([each.points for each in strokes]))
        moved = tuple(each._replace(points=(each.points - centre) / radius) for each in strokes)
        return cls(kind, moved, (samples - centre) / radius, weight, family)

    @property
    def closed(self) -> bool:
        return len(self.strokes) == 1 and self.strokes[0].paint == "body"

    def mapped(self, change: Callable[[Array], Array]) -> "Figure":
        strokes = [each._replace(points=change(each.points)) for each in self.strokes]
        return Figure.of(self.kind, strokes, self.weight)


def _ring(count: int) -> Array:
    return np.exp(2j * np.pi * np.arange(count + 1) / count)


def _closed(points: Array) -> Array:
    return np.append(points, points[0])


def _point(random: Generator) -> complex:
    return complex(*random.normal(size=2))


def _direction(random: Generator) -> complex:
    return complex(np.exp(2j * np.pi * random.random()))


def stretched(points: Array, factor: float, axis: complex) -> Array:
    """By a factor, along a unit direction."""
    return np.asarray(points + (factor - 1) * (points / axis).real * axis)


def _dented(points: Array, spot: complex, push: complex) -> Array:
    return np.asarray(points + push * np.exp(-6 * np.abs(points - spot) ** 2))


def _contour(random: Generator) -> Figure:
    """A closed curve from random harmonics: smooth, or with corners and fine roughness."""
    if random.random() < 0.4:
        orders, ring = np.arange(2, random.integers(4, 10)), _ring(48)[:-1]
        amplitudes = random.normal(size=(len(orders), 2)) @ [1, 1j] * random.uniform(0.1, 0.45) / orders
        points = ring * np.exp((ring[:, None] ** orders @ amplitudes).real)
    else:
        count = random.integers(4, 13)
        angles = (np.arange(count) + random.uniform(-0.4, 0.4, count)) / count
        points = np.exp(2j * np.pi * angles) * random.uniform(random.uniform(0.2, 0.8), 1, count)
        roughness = random.uniform(0.03, 0.2)
        for _ in range(random.integers(1, 3)):
            edges = np.roll(points, -1) - points
            middles = points + edges * (0.5 + 1j * roughness * random.normal(size=len(points)))
            points = np.stack([points, middles], 1).ravel()
    points = stretched(points, random.uniform(0.5, 1), _direction(random))
    return Figure.of("contour", [Stroke(_closed(points + _point(random) * 0.15 * points.real**2), "body")])


def _regular(random: Generator) -> Figure:
    sides = int(random.choice([3, 4, 5, 6, 7, 40], p=[0.19, 0.19, 0.19, 0.19, 0.05, 0.19]))
    return Figure.of("regular", [Stroke(_ring(sides) * 1j ** (1 + 2 / sides), "body")], family=sides)


def _polygon(random: Generator) -> Figure:
    """A disturbed polygon, an oblong, an ellipse or a star."""
    choice, count = random.random(), int(random.integers(3, 9))
    if choice < 0.55:
        points = _ring(count)[:-1] + random.uniform(-1, 1, (count, 2)) @ [1, 1j] * random.uniform(0.1, 0.45)
        points = points[np.angle(points - points.mean()).argsort()]
    elif choice < 0.9:
        round_or_square = _ring(40) if choice < 0.65 else _ring(4) * (1 + 1j)
        points = stretched(round_or_square[:-1], random.uniform(0.2, 0.95), 1)
    else:
        points = _ring(2 * count)[:-1] * np.tile([1, random.uniform(0.3, 0.7)], count)
    return Figure.of("polygon", [Stroke(_closed(points), "body")])


def _polyline(random: Generator) -> Figure:
    """One to six straight lines, at free or right angles. Some carry small shapes at their ends."""
    count = int(random.choice([1, 1, 2, 3, 4, 5, 6]))
    if random.random() < 0.4:
        steps = np.cumprod(random.choice([1j, -1j], count)) * random.integers(1, 3, count)
    else:
        turns = random.uniform(0.4, 2.5, count) * random.choice([1, 1, -1], count)
        steps = np.exp(1j * (turns.cumsum() - turns[0])) * random.uniform(0.6, 2, count)
    points = np.append(0, steps.cumsum())
    strokes = [Stroke(_closed(points) if count > 3 and random.random() < 0.2 else points)]
    for end, step in ((points[0], -steps[0]), (points[-1], steps[-1])):
        if random.random() < (0.4 if count < 3 else 0.1):
            tip = _ring(int(random.choice([3, 3, 4, 16]))) * random.choice([-1, 1])
            strokes.append(Stroke(end + (tip - tip.real.min()) * step * random.uniform(0.12, 0.4)))
    return Figure.of("polyline", strokes)


def _curve(random: Generator) -> Figure:
    """A chain of lines and arcs, which may each have a pattern."""
    place, heading, strokes, patterned = 0j, 0.0, [], random.random() < 0.7
    # A turn that repeats, and may close a loop.
    habit = random.choice([-2, 2]) * np.pi / random.integers(3, 7)
    for _ in range(random.integers(2, 8)):
        heading += habit if random.random() < 0.4 else random.uniform(-2.6, 2.6)
        sweep = random.uniform(-5.5, 5.5) * (random.random() < 0.4)
        headings = heading + sweep * (np.arange(10) + 0.5) / 10
        steps = (
            np.exp(1j * headings) * random.choice([0.1, random.uniform(0.04, 0.1)]) * max(abs(sweep) / 2, 1)
        )
        points = place + np.append(0, steps.cumsum())
        strokes.append(Stroke(points, "line", PATTERNS[random.integers(4) * patterned]))
        place, heading = points[-1], heading + sweep
    return Figure.of("curve", strokes)


def _emblem(random: Generator) -> Figure:
    """A few bars, arcs and shapes, apart or across each other, with holes and often with symmetry."""
    strokes: list[Stroke] = []
    for number in range(random.choice([1, 2, 2, 3, 3, 4, 6])):
        choice, size = random.random(), random.uniform(0.6, 1) if number == 0 else random.uniform(0.15, 0.8)
        place = _point(random) * 0.45 * (number > 0) * (random.random() < 0.8)
        turn = 1j ** random.integers(4) if random.random() < 0.6 else _direction(random)
        if choice < 0.5:
            part = (_polyline if choice < 0.3 else _curve)(random).strokes[0]._replace(pattern="plain")
            points = part.points - part.points.mean()
            part = part._replace(points=points / np.abs(points).max())
        else:
            part = (_regular, _regular, _polygon, _contour)[random.integers(4)](random).strokes[0]
            on_ink = number > 0 and strokes[0].paint == "ink"
            part = part._replace(paint="line" if random.random() < 0.5 else "ink")
            if on_ink and random.random() < 0.7:
                part, size, place = part._replace(paint="hole"), size * 0.6, place * 0.5
        strokes.append(part._replace(points=part.points * size * turn + place))
    symmetry = random.random()
    if symmetry < 0.3:
        strokes += [each._replace(points=-each.points.conj()) for each in strokes[1:] or strokes]
    elif symmetry < 0.42:
        turns = _ring(int(random.integers(2, 5)))[1:-1]
        strokes += [each._replace(points=each.points * turn) for turn in turns for each in strokes[-2:]]
    return Figure.of("emblem", strokes, random.uniform(0.06, 0.3) * (random.random() < 0.75))


KINDS: dict[str, Callable[[Generator], Figure]] = {
    "contour": _contour,
    "regular": _regular,
    "polygon": _polygon,
    "polyline": _polyline,
    "curve": _curve,
    "emblem": _emblem,
}


def random_figure(kind: str, random: Generator) -> Figure:
    """A figure of one of the `KINDS`. A few closed ones are drawn with a patterned line."""
    figure = KINDS[kind](random)
    if figure.closed and random.random() < 0.03:
        pattern = PATTERNS[random.integers(1, 4)]
        return replace(figure, strokes=(figure.strokes[0]._replace(pattern=pattern),), family=0)
    return figure


def variant(figure: Figure, random: Generator) -> tuple[Figure, bool]:
    """A figure like this one but clearly not the same, and whether it is merely turned or mirrored."""
    while True:
        choice, strokes, axis = random.random(), list(figure.strokes), _direction(random)
        posed = choice < 0.15
        if posed:
            turn = np.exp(1j * random.uniform(0.25, 6))
            other = figure.mapped(np.conj if choice < 0.07 else partial(np.multiply, turn))
        elif choice < 0.4 or (figure.kind == "regular" and choice < 0.85):
            other = replace(KINDS[figure.kind](random), weight=figure.weight)
        elif choice < 0.6:
            factor, axis = random.uniform(0.65, 0.93), axis if choice < 0.5 else 1j ** random.integers(2)
            other = figure.mapped(partial(stretched, factor=factor, axis=axis))
        elif choice < 0.8 or len(strokes) == 1:
            spot, push = random.choice(strokes[0].points), axis * random.uniform(0.2, 0.6)
            other = figure.mapped(partial(_dented, spot=spot, push=push))
        else:
            k = random.integers(len(strokes))
            if figure.kind == "curve" and choice < 0.87:
                strokes[k] = strokes[k]._replace(
                    pattern="beads" if strokes[k].pattern == "plain" else "plain"
                )
                return replace(figure, strokes=tuple(strokes)), False
            hinge, turn = strokes[k].points[0], np.exp(1j * random.uniform(0.4, 5.9))
            strokes[k:] = [each._replace(points=hinge + (each.points - hinge) * turn) for each in strokes[k:]]
            other, posed = Figure.of(figure.kind, strokes, figure.weight), k == 0
        if farthest_miss(figure.samples, other.samples) > _CLEARLY_DIFFERENT:
            return other, bool(posed)


def draw_figure(
    canvas: Array,
    figure: Figure,
    place: Callable[[Array], Array],
    colours: tuple[Array, Array | None, Array],
    width: int,
) -> None:
    """`place` maps points to the canvas, and `colours` are those of lines, of any fill and of the ground."""
    line, fill, ground = (() if each is None else tuple((255 * each).tolist()) for each in colours)
    for stroke in figure.strokes:
        inside = {"line": (), "body": fill, "ink": line, "hole": ground}[stroke.paint]
        if inside:
            cv2.fillPoly(canvas, [_pixels(place(stroke.points))], inside)
        if stroke.paint != "hole":
            paths = [_pixels(place(path)) for path in _paths(stroke)]
            cv2.polylines(canvas, paths, False, line, width if stroke.pattern != "beads" else -(-width // 2))


def _paths(stroke: Stroke) -> list[Array]:
    if stroke.pattern == "plain":
        return [stroke.points]
    points = along(stroke.points, int(np.abs(np.diff(stroke.points)).sum() / 0.13) + 2)
    if stroke.pattern == "wave":
        return [points + 0.4j * np.gradient(points) * (-1) ** np.arange(len(points))]
    if stroke.pattern == "beads":
        return list(points[:, None] + 0.055 * _ring(6))
    return [np.array(pair) for pair in pairwise(points)][::2]


def _pixels(points: Array) -> Array:
    return np.asarray(np.rint(points.astype(np.complex128).view(np.float64)), np.int32).reshape(-1, 2)

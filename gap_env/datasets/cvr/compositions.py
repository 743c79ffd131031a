"""Thirteen of the 94 rules that join two relations."""

import cmath
import math
from collections.abc import Callable, Iterable

from gap_env.datasets.cvr.elementary import contact_pair, counted
from gap_env.datasets.cvr.geometry import Colour, apart
from gap_env.datasets.cvr.sampler import ODD, Figure, Rule, Sampler, Scene, figure, mirrored
from gap_env.datasets.svrt.contours import Points

_PAIR_SIZES = (0.13, 0.4)
_SLANT = math.radians(20)
"""How far the line between touching objects may stray from the direction of contact."""


def shape_shape(draw: Sampler) -> list[Scene]:
    """Draw scenes of two copies of a shape, at any sizes. The outlier's two shapes differ."""
    return _copies(draw, lambda a, b: (a, b))


def rot_rot_1(draw: Sampler) -> list[Scene]:
    """Draw scenes of two copies of a shape, each turned at random. The outlier's two shapes differ."""
    return _copies(draw, lambda a, b: (a * draw.direction(), b * draw.direction()))


def flip_flip_1(draw: Sampler) -> list[Scene]:
    """Draw scenes of a shape and its mirror image. The outlier's two shapes differ."""
    return _copies(draw, lambda a, b: (a, mirrored(b)))


def _copies(draw: Sampler, pose: Callable[[Points, Points], Iterable[Points]]) -> list[Scene]:
    scenes = []
    for odd in ODD:
        contour, colour = draw.contour(), draw.colour()
        pair = pose(contour, draw.contour() if odd else contour)
        scenes.append(draw.scattered([figure(each, draw.uniform(*_PAIR_SIZES), colour) for each in pair]))
    return scenes


def color_color_1(draw: Sampler) -> list[Scene]:
    """Draw scenes of two objects of one hue. The outlier's two hues differ."""
    scenes = []
    for odd in ODD:
        hue = draw.hue()
        colours = draw.colour_of(hue), draw.colour_of(draw.other_hue(hue) if odd else hue)
        scenes.append(
            draw.scattered([figure(draw.contour(), draw.uniform(*_PAIR_SIZES), c) for c in colours])
        )
    return scenes


def size_size_1(draw: Sampler) -> list[Scene]:
    """Draw scenes of the same two shapes, one always the larger. In the outlier it is the smaller."""
    scenes = []
    for a, b in _swapped_last(draw.contour(), draw.contour()):
        small, colour = draw.uniform(0.1, 0.25), draw.colour()
        large = draw.uniform(small + 0.15, 0.4)
        scenes.append(draw.scattered([figure(a, small, colour), figure(b, large, colour)]))
    return scenes


def _swapped_last(a: Points, b: Points) -> list[tuple[Points, Points]]:
    return [(b, a) if odd else (a, b) for odd in ODD]


def pos_size_1(draw: Sampler) -> list[Scene]:
    """Draw scenes in which a large object comes before a small one along an axis. The outlier swaps them."""
    axis, scenes = _axis(draw), []
    for odd in ODD:
        colour = draw.colour()
        large, small = _large_and_small(draw, colour, colour)
        scenes.append(draw.in_order(small, large, axis) if odd else draw.in_order(large, small, axis))
    return scenes


def _axis(draw: Sampler) -> complex:
    return 1 + 0j if draw.coin() else 1j


def size_color_1(draw: Sampler) -> list[Scene]:
    """Draw scenes of two objects, of which the larger has a fixed hue. In the outlier the smaller has it."""
    hue, scenes = draw.hue(), []
    for odd in ODD:
        fixed, other = draw.colour_of(hue), draw.colour_of(draw.other_hue(hue))
        scenes.append(draw.scattered(_large_and_small(draw, *((other, fixed) if odd else (fixed, other)))))
    return scenes


def _large_and_small(draw: Sampler, large_colour: Colour, small_colour: Colour) -> tuple[Figure, Figure]:
    large = draw.uniform(0.3, 0.6)
    small = min(large * draw.uniform(0.2, 0.67), 0.9 - large)
    return figure(draw.contour(), large, large_colour), figure(draw.contour(), small, small_colour)


def pos_shape_1(draw: Sampler) -> list[Scene]:
    """Draw scenes of the same two shapes in order along an axis. The outlier swaps them, or replaces one."""
    a, b, axis, scenes = draw.contour(), draw.contour(), _axis(draw), []
    for pair in [*[(a, b)] * 3, (b, a) if draw.coin() else (a, draw.contour())]:
        colour = draw.colour()
        first, second = (figure(each, draw.uniform(0.125, 0.25), colour) for each in pair)
        scenes.append(draw.in_order(first, second, axis))
    return scenes


def shape_color(draw: Sampler) -> list[Scene]:
    """Draw scenes of the same two shapes, each with its own hue. The outlier swaps the hues."""
    hue = draw.hue()
    hues = hue, draw.other_hue(hue)
    return [
        draw.scattered(
            [figure(c, draw.uniform(0.225, 0.45), draw.colour_of(h)) for c, h in zip(pair, hues, strict=True)]
        )
        for pair in _swapped_last(draw.contour(), draw.contour())
    ]


def shape_inside(draw: Sampler) -> list[Scene]:
    """Draw scenes with one fixed shape inside another. The outlier swaps inner and outer."""
    return [draw.nested(a, b, draw.colour()) for a, b in _swapped_last(draw.container(), draw.container())]


def pos_contact(draw: Sampler) -> list[Scene]:
    """Draw scenes of two objects that touch along one direction. The outlier's is at a right angle to it."""
    usual, colour = draw.direction(), draw.colour()
    return [_touching_along(draw, usual * 1j if odd else usual, colour) for odd in ODD]


def _touching_along(draw: Sampler, direction: complex, colour: Colour) -> Scene:
    """Place two objects that touch, redrawing until their centres lie within `_SLANT` of `direction`."""
    while True:
        first, second = draw.touching(*contact_pair(draw, colour), direction)
        if abs(cmath.phase((second.centre - first.centre) / direction)) < _SLANT:
            return [first, second]


def sym_mir(draw: Sampler) -> list[Scene]:
    """Draw scenes of an object and its reflection.

    In the outlier, one thing about the reflection is wrong.
    """
    faults = ("contour", "size", "position", "angle", "mirror")
    return [_reflected(draw, faults[draw.below(len(faults))] if odd else "") for odd in ODD]


def _reflected(draw: Sampler, fault: str) -> Scene:
    """An object and its reflection in a line through the middle of the image, but for the fault."""
    contour, size, colour = draw.contour(), draw.uniform(0.1, 0.4), draw.colour()
    middle = 0.5 + 0.5j
    while True:
        axis, here = draw.direction(), draw.centre(size)
        there = middle + (here - middle).conjugate() * axis**2
        if fault == "position":
            there += axis * draw.uniform(0.15, 0.3)
        if max(abs(there.real - 0.5), abs(there.imag - 0.5)) < (1 - size) / 2 and apart(
            there - here, 2 * size
        ):
            break
    partner = draw.contour() if fault == "contour" else contour
    partner = (partner if fault == "mirror" else partner.conj()) * axis**2
    if fault == "angle":
        partner *= cmath.rect(1, math.tau * draw.uniform(0.125, 0.875))
    shrink = draw.uniform(0.5, 0.7) if fault == "size" else 1.0
    return [figure(contour, size, colour).at(here), figure(partner, size * shrink, colour).at(there)]


def count_count(draw: Sampler) -> list[Scene]:
    """Draw scenes with an even number of objects. The outlier has an odd number."""
    counts = [2, 4, 6, 8]
    remaining = counts.pop(draw.below(4))
    return counted(draw, [*counts, remaining + 1])


RULES: dict[str, Rule] = {
    rule.__name__: rule
    for rule in (
        *(shape_shape, rot_rot_1, flip_flip_1, color_color_1, size_size_1, pos_size_1, size_color_1),
        *(pos_shape_1, shape_color, shape_inside, pos_contact, sym_mir, count_count),
    )
}

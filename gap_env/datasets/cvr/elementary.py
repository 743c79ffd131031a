"""The nine elementary rules."""

from collections.abc import Sequence
from colorsys import hsv_to_rgb

from gap_env.datasets.cvr.geometry import Colour
from gap_env.datasets.cvr.sampler import ODD, Figure, Rule, Sampler, Scene, figure, mirrored
from gap_env.datasets.svrt.contours import Points


def shape(draw: Sampler) -> list[Scene]:
    """Draw three scenes of one shape, at any size, place and colour, and an outlier of another shape."""
    return _one_each(draw, [*[draw.contour()] * 3, draw.contour()])


def rot(draw: Sampler) -> list[Scene]:
    """Draw three scenes of one shape, each turned at random, and an outlier of another shape."""
    return _one_each(draw, [each * draw.direction() for each in [*[draw.contour()] * 3, draw.contour()]])


def flip(draw: Sampler) -> list[Scene]:
    """Draw three scenes of one shape or its mirror image, and an outlier of another shape."""
    contour = draw.contour()
    mirror = mirrored(contour)
    return _one_each(draw, [contour, mirror, contour if draw.coin() else mirror, draw.contour()])


def _one_each(draw: Sampler, contours: Sequence[Points]) -> list[Scene]:
    return [
        draw.scattered([figure(contour, draw.size((0.2, 0.4), (0.4, 0.8)), draw.colour())])
        for contour in contours
    ]


def pos(draw: Sampler) -> list[Scene]:
    """Draw three scenes with an object in the same place, and an outlier with it elsewhere."""
    contour, side = draw.contour(), draw.size((0.2, 0.4), (0.3, 0.6))
    here = there = 0j
    while abs(here - there) < 0.2:
        here, there = draw.centre(side), draw.centre(side)
    return [
        [figure(draw.contour() if draw.shifted else contour, side, draw.colour()).at(there if odd else here)]
        for odd in ODD
    ]


def size(draw: Sampler) -> list[Scene]:
    """Draw three scenes with an object of the same size, and an outlier with a much larger or smaller one."""
    usual, ratio, colour = draw.size((0.2, 0.4), (0.3, 0.6)), draw.uniform(0.3, 0.5), draw.colour()
    other = usual * ratio if draw.coin() else usual / ratio
    shrink = min(1.0, 0.9 / (usual + other))
    return [
        draw.scattered([figure(draw.contour(), side * shrink, draw.colour() if draw.shifted else colour)])
        for side in (usual, usual, usual, other)
    ]


def color(draw: Sampler) -> list[Scene]:
    """Draw three scenes with an object of the same hue, and an outlier of another hue."""
    usual, shade = draw.hue(), draw.shade()
    return [
        draw.scattered([figure(draw.contour(), draw.size((0.2, 0.6), (0.15, 0.6)), hsv_to_rgb(hue, *shade))])
        for hue in (usual, usual, usual, draw.other_hue(usual))
    ]


def count(draw: Sampler) -> list[Scene]:
    """Draw three scenes with the same number of objects, and an outlier with another number."""
    least, usual = 4 if draw.shifted else 1, draw.below(5)
    other = (usual + 1 + draw.below(4)) % 5
    return counted(draw, [least + each for each in (usual, usual, usual, other)])


def counted(draw: Sampler, counts: Sequence[int]) -> list[Scene]:
    """A scene for each count. All objects look the same, except in `test_gen`."""

    def new() -> Figure:
        return figure(draw.contour(), draw.uniform(0.4, 0.8) / max(counts), draw.colour())

    only = new()
    return [draw.scattered([new() if draw.shifted else only for _ in range(each)]) for each in counts]


def inside(draw: Sampler) -> list[Scene]:
    """Draw three scenes with one object inside another, and an outlier in which they lie apart."""
    scenes = [draw.nested(draw.container(), draw.contour(), draw.colour()) for _ in ODD]
    # The outlier's objects were nested first, so that not fitting is no clue.
    return [*scenes[:3], draw.scattered(scenes[3])]


def contact(draw: Sampler) -> list[Scene]:
    """Draw three scenes of two objects that touch, and an outlier in which they lie apart."""
    colour = draw.colour()
    pairs = [contact_pair(draw, colour) for _ in ODD]
    return [*(draw.touching(*pair, draw.direction()) for pair in pairs[:3]), draw.scattered(pairs[3])]


def contact_pair(draw: Sampler, colour: Colour) -> tuple[Figure, Figure]:
    """Draw two objects, not yet placed, in `colour`.

    For `test_gen` they are smaller, and share a new colour.
    """
    colour = draw.colour() if draw.shifted else colour
    first, second = (figure(draw.contour(), draw.size((0.2, 0.4), (0.1, 0.2)), colour) for _ in range(2))
    return first, second


RULES: dict[str, Rule] = {
    rule.__name__: rule for rule in (shape, pos, size, color, rot, flip, count, inside, contact)
}

"""What a scene shows, before it is laid out: a style, and a cast of objects.

The world comes in threes. Two scenes have the same shapes, and the third has a near variant of each.
Sizes, colours, turns and places change from one to the next, or stay, by chance.
"""

import colorsys
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from gap_env.arrays import Array
from gap_reasoners.pretraining.details import fine_variant, random_cluster
from gap_reasoners.pretraining.figures import Figure, random_figure, variant
from gap_reasoners.pretraining.solids import Solid, random_solid, solid_variant

_SHARES = {
    "contour": 0.21,
    "regular": 0.15,
    "polygon": 0.12,
    "polyline": 0.12,
    "curve": 0.14,
    "emblem": 0.13,
    "solid": 0.13,
}
_DETAILED_SHARES = {
    "contour": 0.14,
    "regular": 0.11,
    "polygon": 0.11,
    "polyline": 0.1,
    "curve": 0.16,
    "emblem": 0.14,
    "solid": 0.1,
    "cluster": 0.14,
}
_RADII = {"curve": (11, 36), "polyline": (5, 38), "emblem": (8, 22), "solid": (5, 20), "cluster": (9, 30)}
LARGEST = 60.0
"""Radius in pixels, on a scene of 128."""


@dataclass(frozen=True)
class Style:
    """How all the objects of a scene are drawn."""

    ground: Array
    """Of one channel or three, from 0 to 1."""
    fineness: int
    """The scene is drawn at this many times its size. With 1 there is no anti-aliasing."""
    pen: int
    """The width of lines, in pixels of that canvas."""
    textured: bool
    elevation: float
    aspect: float
    """From how high solids are seen, in radians, and how much the picture is stretched upwards."""


@dataclass(frozen=True)
class Member:
    """One object of a cast."""

    shape: Figure | Solid
    radius: float
    line: Array
    """The colour of its lines, or of a solid."""
    fill: Array | None = None
    gloss: float = 0.0
    turn: float = 0.0
    mirrored: bool = False
    """A figure is mirrored from top to bottom, and then turned clockwise."""
    attached: float | None = None
    """The direction, before turning, in which it touches the member before it. The two then turn as one."""
    changed: bool = False
    """Whether its shape, or that of what it touches, is not the first cast's."""
    turned_only: bool = False
    """Whether that change is a mere turn or mirror."""


def random_casts(random: Generator, detailed: bool = False) -> tuple[Style, list[list[Member]]]:
    """A style, and three casts in which the same place holds the same object, or its variant.

    The `detailed` world also has clusters, and finer differences of shape and size.
    """
    world = _DETAILED_SHARES if detailed else _SHARES
    kinds, shares = list(world), list(world.values())
    theme = str(random.choice(kinds, p=shares))
    style = _style(theme == "solid", random)
    palette = _Palette(style, random)
    least, most = _RADII.get(theme, (4, 36))
    typical = _between(least, most, random) if random.random() < 0.5 else _between(9, 24, random)
    cast: list[Member] = []
    for _ in range(random.integers(1, int(np.clip(2_200 / typical**2, 3, 7)) + 1)):
        kind = theme if random.random() < 0.85 else str(random.choice(kinds, p=shares))
        radius = max(typical * _between(0.7, 1.4, random), 3.5)
        member = palette.paint(_shape(kind, random), radius)
        if cast and _can_touch(cast[-1]) and _can_touch(member) and random.random() < 0.22:
            member = cast[-1] if random.random() < 0.35 else member
            member = replace(member, attached=_angle(random), turn=cast[-1].turn)
        elif cast and isinstance(cast[-1].shape, Figure) and random.random() < 0.15:
            # Two of a kind, which must not be taken for parts of one.
            family = cast[-1].shape.family or int(random.integers(100, 2**31))
            cast[-1] = replace(cast[-1], shape=replace(cast[-1].shape, family=family))
            member = replace(cast[-1], attached=None)
        cast.append(member)
    if theme in ("contour", "regular", "polygon") and random.random() < 0.4:
        host = palette.paint(random_figure(theme, random), random.uniform(18, LARGEST))
        shrink = min(host.radius * random.uniform(0.15, 0.42) / typical, 1)
        guests = [replace(each, radius=max(each.radius * shrink, 3.5)) for each in cast[: random.integers(5)]]
        cast = [replace(host, fill=None) if guests and random.random() < 0.8 else host, *guests]
    again = partial(_again, palette=palette, least_scale=1.04 if detailed else 1.06, random=random)
    return style, [cast, again(cast), again(_varied(cast, detailed, random))]


def _between(least: float, most: float, random: Generator) -> float:
    return float(least * (most / least) ** random.random())


def _angle(random: Generator) -> float:
    """Often upright or diagonal, as in pictures that people make."""
    return 2 * np.pi * float(random.random() if random.random() < 0.55 else random.integers(8) / 8)


def _shape(kind: str, random: Generator) -> Figure | Solid:
    if kind == "cluster":
        return random_cluster(random)
    return random_solid(random) if kind == "solid" else random_figure(kind, random)


def _can_touch(member: Member) -> bool:
    return isinstance(member.shape, Figure) and member.shape.closed and member.attached is None


def _style(solids: bool, random: Generator) -> Style:
    channels = 3 if random.random() < (0.95 if solids else 0.4) else 1
    ground = np.zeros(channels)
    if random.random() < (0.95 if solids else 0.25):
        tint = random.normal(0, 0.02 if random.random() < 0.7 else 0.15, channels)
        ground = (random.uniform(*(0.25, 0.75) if solids else (0, 1)) + tint).clip(0, 1)
    fineness = 2 if solids or random.random() < 0.5 else 1
    pen = int(random.choice([1, 1, 1, 1, 1, 1, 2] if fineness == 1 else [1, 1, 2, 2, 2, 3, 4, 6]))
    textured = bool(ground.any() and random.random() < 0.3)
    return Style(ground, fineness, pen, textured, random.uniform(0.15, 0.9), random.uniform(0.9, 1.4))


class _Palette:
    """The habits of colour that the objects of three scenes share."""

    def __init__(self, style: Style, random: Generator) -> None:
        self._style, self._random = style, random
        self._plain_lines, self._filled = random.random() < 0.55, random.choice([0, 0, 0, 0.5, 0.9, 1])
        self._rimmed = random.random() < 0.55
        self._ink = np.full_like(style.ground, style.ground.mean() < 0.5)
        if random.random() < 0.2:
            self._ink = self._colour()

    def paint(self, shape: Figure | Solid, radius: float) -> Member:
        random = self._random
        if isinstance(shape, Solid):
            return Member(shape, radius, self._colour(0), gloss=random.choice([0, 0, 0.3, 1, 1]))
        line, fill = self._ink if self._plain_lines and not self._style.textured else self._colour(), None
        if shape.closed and (self._style.textured or random.random() < self._filled):
            between = self._style.ground + (line - self._style.ground) * random.random()
            fill = line if not self._rimmed else between if random.random() < 0.7 else self._colour()
        return Member(shape, radius, line, fill, turn=_angle(random) * (shape.kind != "emblem"))

    def repaint(self, member: Member) -> Member:
        """In clearly other colours, if the ground leaves room for any."""
        for _ in range(20):
            colour = self._colour(0 if isinstance(member.shape, Solid) else 0.12)
            old = member.line if member.fill is None else member.fill
            hues = [each / (each.max() + 0.02) for each in (colour, old)]
            if np.abs(hues[0] - hues[1]).max() > 0.25 or np.abs(colour - old).max() > 0.25 * len(old) ** 0.6:
                break
        else:
            return member
        if member.fill is None:
            return replace(member, line=colour)
        return replace(member, fill=colour, line=colour if member.fill is member.line else member.line)

    def _colour(self, contrast: float = 0.12) -> Array:
        random, ground = self._random, self._style.ground
        while True:
            saturation = random.uniform(0.35, 1) * (random.random() < 0.88)
            rgb = colorsys.hsv_to_rgb(random.random(), saturation, random.uniform(0.25, 1))
            colour = np.array(rgb) if len(ground) == 3 else random.random(1)
            if np.abs(colour - ground).max() >= contrast * (3 if self._style.textured else 1):
                return colour


def _varied(cast: list[Member], detailed: bool, random: Generator) -> list[Member]:
    varied: list[Member] = []
    for member in cast:
        if isinstance(member.shape, Solid):
            varied.append(replace(member, shape=solid_variant(member.shape, random), changed=True))
        elif member.attached is not None and random.random() < 0.7:
            # The same two figures, which touch elsewhere.
            varied[-1] = replace(cast[len(varied) - 1], changed=True, turned_only=True)
            elsewhere = member.attached + random.choice([np.pi / 2, np.pi, -np.pi / 2, random.uniform(1, 5)])
            varied.append(replace(member, attached=elsewhere, changed=True, turned_only=True))
        else:
            shape, turned_only = (
                fine_variant(member.shape, member.radius, random)
                if detailed
                else variant(member.shape, random)
            )
            varied.append(replace(member, shape=shape, changed=True, turned_only=turned_only))
    return varied


def _again(cast: list[Member], palette: _Palette, least_scale: float, random: Generator) -> list[Member]:
    """The same shapes, some at another size, in other colours, turned or mirrored."""
    again: list[Member] = []
    for k, member in enumerate(cast):
        if member.attached is not None:
            before, scale = again[-1], again[-1].radius / cast[k - 1].radius
            member = replace(member, turn=before.turn, mirrored=before.mirrored)
        else:
            scale = 1.0
            if random.random() < 0.5:
                scale = _between(least_scale, 1.8, random) ** random.choice([-1, 1])
                scale = scale if 3.5 <= member.radius * scale <= LARGEST else 1.0
            if isinstance(member.shape, Figure) and random.random() < 0.5:
                member = replace(member, turn=_angle(random), mirrored=random.random() < 0.5)
        member = replace(member, radius=member.radius * scale)
        again.append(palette.repaint(member) if random.random() < 0.35 else member)
    return again

"""A cast, laid out and drawn: the image, and where each object ended up."""

from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from gap_env.arrays import Array, Image
from gap_env.damage import damage
from gap_reasoners.encoders.objects.boxes import bounds, hull
from gap_reasoners.pretraining.casts import Member, Style
from gap_reasoners.pretraining.figures import Figure, draw_figure
from gap_reasoners.pretraining.geometry import along, contact_shifts, encloses, misses
from gap_reasoners.pretraining.solids import draw_faces, shade

SIDE = 128
_TRIES = 12


@dataclass(frozen=True)
class Placed:
    """A member of a cast, as it stands in one scene."""

    member: Member
    number: int
    """Its place in the cast."""
    offsets: Array
    """Points along its lines, or around a solid, from its centre."""
    width: float
    """Of its lines, in pixels."""
    vertices: Array | None = None
    """Of a solid, in pixels from its centre."""
    centre: complex = 0j

    @property
    def points(self) -> Array:
        return self.offsets + self.centre

    @property
    def radius(self) -> float:
        return float(np.abs(self.offsets).max())

    def gaps(self, other: "Placed") -> Array:
        """The ground between each of its points and the other object, in pixels."""
        if abs(self.centre - other.centre) > self.member.radius * 1.4 + other.member.radius * 1.4 + 8:
            return np.full(len(self.offsets), 8.0)
        return misses(self.points, other.points) - (self.width + other.width) / 2

    def holds(self, other: "Placed") -> bool:
        return self.member.radius > other.member.radius and encloses(self.points, other.centre)


def lay_out(cast: list[Member], style: Style, random: Generator) -> list[Placed]:
    """Objects lie apart, side by side, or inside a large outline. One that finds no room is left out."""
    placed: list[Placed] = []
    posed = [_posed(member, number, style, random) for number, member in enumerate(cast)]
    for first, second in zip(posed, [*posed[1:], None], strict=True):
        if first.member.attached is not None:
            continue
        unit = [first]
        if second and second.member.attached is not None:
            angle = second.member.attached * (-1) ** second.member.mirrored + second.member.turn
            unit.append(_beside(second, first, np.exp(1j * angle), -0.1))
        for _ in range(_TRIES):
            centre, host, least = _spot(first, placed, random)
            moved = [replace(each, centre=each.centre + centre) for each in unit]
            if all(_fits(each, placed, host, least, random) for each in moved):
                placed += moved
                break
    return placed


def _posed(member: Member, number: int, style: Style, random: Generator) -> Placed:
    if isinstance(member.shape, Figure):
        width = _pen(member, style)
        offsets = _pose(member, member.shape.samples)
        return Placed(member, number, offsets, (width + (width > 1)) / style.fineness)
    elevation = style.elevation + random.uniform(-0.15, 0.15)
    vertices = member.shape.seen_from(random.uniform(0, 7), elevation, style.aspect) * member.radius
    outline = hull((vertices[..., 0] + 1j * vertices[..., 1]).ravel())
    centre, _ = bounds(outline)
    return Placed(member, number, along(outline - centre, 96), 0, vertices - [centre.real, centre.imag, 0])


def _pose(member: Member, points: Array) -> Array:
    return np.asarray(
        (points.conj() if member.mirrored else points) * member.radius * np.exp(1j * member.turn)
    )


def _pen(member: Member, style: Style) -> int:
    assert isinstance(member.shape, Figure)
    return max(round(member.shape.weight * member.radius * style.fineness) - 1, style.pen)


def _beside(moving: Placed, fixed: Placed, direction: complex, gap: float) -> Placed:
    reach = max(gap + (moving.width + fixed.width) / 2, 0.9)
    _, shift = contact_shifts(moving.offsets, fixed.offsets, direction, reach)
    return replace(moving, centre=fixed.centre + direction * max(shift, 0))


def _spot(new: Placed, placed: list[Placed], random: Generator) -> tuple[complex, Placed | None, float]:
    """A centre to try, the object that it is meant to lie in, and the least gap that it must leave."""
    direction, choice = complex(np.exp(2j * np.pi * random.random())), random.random()
    host = placed[0] if placed else None
    hollow = host and isinstance(host.member.shape, Figure) and host.member.shape.closed
    if host and hollow and host.member.radius > 2 * new.member.radius and choice < 0.65:
        room, _ = contact_shifts(new.offsets, host.offsets, direction, (new.width + host.width) / 2)
        share = random.choice([0, 1, random.random(), random.random(), random.random()])
        return host.centre + direction * np.clip(room, 0, host.member.radius) * share, host, 0.3
    if placed and choice > 0.65:
        other = placed[random.integers(len(placed))]
        if new.vertices is not None and choice > 0.82:  # one solid partly hides another
            apart = _beside(new, other, direction, 0).centre - other.centre
            return other.centre + apart * random.uniform(0.55, 0.95), None, -9
        spacious = isinstance(new.member.shape, Figure) and not new.member.shape.closed
        return (
            _beside(new, other, direction, random.uniform(*(2.5, 10) if spacious else (1.2, 6))).centre,
            None,
            1,
        )
    margin = min(new.member.radius * random.uniform(0.5, 1), SIDE / 2 - 1)
    return complex(*random.uniform(margin, SIDE - 1 - margin, 2)), None, 2.5


def _fits(new: Placed, placed: list[Placed], host: Placed | None, least: float, random: Generator) -> bool:
    points = new.points.view(np.float64)
    overhang = 0.6 * new.member.radius if random.random() < 0.1 else 0
    if points.min() < -overhang or points.max() > SIDE - 1 + overhang:
        return False
    for other in placed:
        if other is host:
            if not all(encloses(host.points, point) for point in new.points[::20] * 0.8 + new.centre * 0.2):
                return False
        elif (
            abs(new.centre - other.centre) < 0.6 * max(new.member.radius, other.member.radius)
            or _mingle(new, other)
            or new.gaps(other).min() < least
            or other.holds(new)
            or new.holds(other)
        ):
            return False
    return True


def _mingle(first: Placed, second: Placed) -> bool:
    """Whether one reaches in among a cluster's parts, so that nobody could tell which belong together."""
    return any(
        isinstance(one.member.shape, Figure)
        and one.member.shape.kind == "cluster"
        and np.abs(other.points - one.centre).min() < 0.9 * one.member.radius
        for one, other in ((first, second), (second, first))
    )


def draw_scene(placed: list[Placed], style: Style, random: Generator) -> Image:
    """The image (channel, row, column), with ordinary damage on some."""
    fine, canvas = style.fineness, _ground(style, random)
    lamps = (random.normal(0, 0.6, (3, 3)) + np.array([0, -0.7, 0.5])) * random.uniform(0.15, 0.4)
    canvas = _shadowed(canvas, [each for each in placed if each.vertices is not None], lamps, random)
    canvas = cv2.resize(canvas, None, fx=fine, fy=fine).clip(0, 255).astype(np.uint8)
    canvas = canvas.reshape(SIDE * fine, SIDE * fine, -1)
    for each in placed:
        member, origin = each.member, each.centre * fine + (fine - 1) * (0.5 + 0.5j)
        if each.vertices is not None:
            points = (each.vertices[..., 0] + 1j * each.vertices[..., 1]) * fine + origin
            colour = member.line * random.uniform(0.88, 1.12)
            faces = shade(each.vertices, colour, style.ground, member.gloss, lamps, random)
            draw_faces(canvas, points, each.vertices[..., 2] / member.radius, faces)
        elif isinstance(member.shape, Figure):
            draw_figure(
                canvas,
                member.shape,
                partial(_on_canvas, member, origin, fine),
                (member.line, member.fill, style.ground),
                _pen(member, style),
            )
    image: Image = np.stack(cv2.split(cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA)))
    if random.random() < 0.5:
        for kind in ("paper", "blur", "noise", "jpeg"):
            if random.random() < 0.35:
                image = damage(image, kind, random.uniform(0.4, 1.4), style.ground.mean() < 0.2, random)
    return image


def _on_canvas(member: Member, origin: complex, fineness: int, points: Array) -> Array:
    return np.asarray(_pose(member, points) * fineness + origin)


def _ground(style: Style, random: Generator) -> Array:
    """In levels of 255: plain, gently shaded or textured, and now and then ruled or bordered."""
    channels = len(style.ground)
    coarse = style.ground * 255 * (1 + random.normal(0, 0.15 * random.random(), (3, 3, 1)))
    canvas: Array = cv2.resize(coarse.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    canvas = canvas.reshape(SIDE, SIDE, channels)
    if style.textured:
        cells = int(random.choice([6, 12, 24, 64, SIDE]))
        board = np.indices((cells, cells)).sum(0) % 2 * 2 - 1.0
        grain = board if cells < 64 and random.random() < 0.7 else random.normal(size=(cells, cells))
        turn = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 90), 1)
        grain = cv2.resize(grain.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
        grain = cv2.warpAffine(
            grain, turn * [[1], [random.uniform(0.4, 1)]], (SIDE, SIDE), borderMode=cv2.BORDER_WRAP
        )
        canvas += grain[..., None] * (random.uniform(8, 35) * random.uniform(0.6, 1, channels))
    if random.random() < (0.6 if style.textured else 0.1):
        view, level = canvas.swapaxes(0, 1) if random.random() < 0.4 else canvas, random.uniform(100, 255)
        choice, line = random.random(), random.integers(4, SIDE - 4)
        if not style.textured:
            view[line : line + random.integers(1, 3)] = level
        elif choice < 0.6:
            view[: line // 2] = level
        else:
            edge = random.integers(2, 8)
            canvas[:edge] = canvas[-edge:] = canvas[:, :edge] = canvas[:, -edge:] = level
    return canvas


def _shadowed(canvas: Array, solids: list[Placed], lamps: Array, random: Generator) -> Array:
    if not solids:
        return canvas
    darkness = np.zeros((SIDE, SIDE), np.float32)
    for lamp in lamps:
        cast, slant = np.zeros_like(darkness), (-lamp[0] - 0.5j * lamp[2]) / np.linalg.norm(lamp)
        for each in solids:
            foot = each.offsets.imag.max() * 0.6
            flat = each.offsets.real + 0.4j * each.offsets.imag + 1j * foot
            points = each.centre + np.append(flat, flat + slant * 2 * each.member.radius)
            cv2.fillConvexPoly(cast, hull(points).view(np.float64).reshape(-1, 2).astype(np.int32), (1,))
        darkness += cv2.blur(cast, (int(random.integers(2, 10)),) * 2) * random.uniform(0, 0.22)
    return np.asarray(canvas * (1 - darkness[..., None]))

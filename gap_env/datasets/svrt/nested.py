"""The tasks that put smaller shapes inside or outside a large one.

Each rule makes one attempt and returns None if it fails. A docstring says what label 1 shows.
"""

from gap_env.datasets.svrt.canvas import Mask, blank, body, covers, drawn, find_place, fits, halo, stamp
from gap_env.datasets.svrt.contours import LARGE, SMALL, Outline, random_contour, random_outline, trace
from gap_env.datasets.svrt.layouts import anywhere, nearby
from gap_env.datasets.svrt.randomness import Rng, coin

TRIES = 10


class _Large:
    """An image of one large shape, moved anywhere until it fits."""

    def __init__(self, rng: Rng) -> None:
        self.contour = random_contour(rng, LARGE)
        outline = trace(self.contour, 1 + 0j)
        # About one centre in sixteen fits whatever the contour, so these tries never run out.
        self.centre, _ = find_place(rng, blank(), outline, 2**62)
        self.image = drawn(outline, self.centre)
        self.body = body(outline, self.centre)

    def blocked(self, inside: bool) -> Mask:
        """What a shape must avoid to be inside, or to be outside."""
        return ~self.body | self.image if inside else self.body


def _try_small(rng: Rng, blocked: Mask, centre: complex) -> Outline | None:
    """A new small shape, if it fits. A shape surrounds its centre, so a blocked centre needs no contour."""
    if covers(blocked, centre):
        return None
    outline = random_outline(rng, SMALL)
    return outline if fits(blocked, outline, centre) else None


def _add_small(rng: Rng, image: Mask, blocked: Mask) -> tuple[Outline, complex] | None:
    for _ in range(TRIES):
        centre = anywhere(rng)
        outline = _try_small(rng, blocked, centre)
        if outline is not None:
            stamp(image, outline, centre)
            return outline, centre
    return None


def near_the_border(rng: Rng, label: int) -> Mask | None:
    """Task 2: the small shape inside borders the large outline, and is not near the middle."""
    large = _Large(rng)
    blocked = large.blocked(inside=True)
    border = halo(large.image, 1 if label else 16)
    tries = TRIES - 1
    while tries:
        centre = nearby(rng, large.centre, 47.0)
        outline = _try_small(rng, blocked, centre)
        if outline is None:
            continue
        if fits(border, outline, centre) != bool(label):
            stamp(large.image, outline, centre)
            return large.image
        tries -= 1
    return None


def small_inside(rng: Rng, label: int) -> Mask | None:
    """Task 4: the small shape is inside the large one."""
    large = _Large(rng)
    return large.image if _add_small(rng, large.image, large.blocked(inside=bool(label))) else None


def copy_inside(rng: Rng, label: int) -> Mask | None:
    """Task 8: the smaller shape is both inside the large one and a scaled copy of it."""
    large = _Large(rng)
    inside = bool(label) or coin(rng)
    smaller = trace(large.contour if label or not inside else random_contour(rng, LARGE), 0.5 + 0j)
    centre, tries = find_place(rng, large.blocked(inside), smaller, TRIES)
    if tries < 0:
        return None
    stamp(large.image, smaller, centre)
    return large.image


def one_inside_one_outside(rng: Rng, label: int) -> Mask | None:
    """Task 23: one small shape is inside the large one, and the other outside."""
    large = _Large(rng)
    blocked = large.blocked(inside=bool(label) or coin(rng))
    first = _add_small(rng, large.image, blocked)
    if first is None:
        return None
    blocked = large.blocked(inside=False) if label else blocked | body(*first)
    return large.image if _add_small(rng, large.image, blocked) else None

"""The tasks whose shapes touch. Shapes are added in order, contour and position redrawn together.

Each rule makes one attempt and returns None if it fails. A docstring says what label 1 shows.
"""

import math
from collections.abc import Iterator

import numpy as np

from gap_env.datasets.svrt.canvas import Mask, blank, body, fits, halo, on_canvas, shared_pixels, stamp
from gap_env.datasets.svrt.contours import MEDIUM, Outline, Radii, random_outline
from gap_env.datasets.svrt.layouts import anywhere
from gap_env.datasets.svrt.randomness import Rng
from gap_env.jit import kernel


@kernel
def _next_centre(
    rng: Rng, hopeless: Mask, stand_in: Outline, tries: int, count_all: bool
) -> tuple[complex, int]:
    """Draw centres until one is not hopeless: that centre, and the tries left before it.

    A hopeless candidate can only use up a try, so it borrows an outline instead of building its own.
    """
    while True:
        centre = anywhere(rng)
        if tries <= 0 or not hopeless[int(centre.imag), int(centre.real)]:
            return centre, tries
        if count_all or on_canvas(stand_in, centre):
            tries -= 1


class _Scene:
    """An image whose shapes share 100 tries. With `count_all`, those off the canvas count too.

    The methods that add a shape return its body, or None once the tries have run out.
    """

    def __init__(self, rng: Rng, count_all: bool) -> None:
        self.image = blank()
        self._rng = rng
        self._count_all = count_all
        self._tries = 100
        self._latest: Outline = np.zeros((0, 2), np.int64)

    def _candidates(self, radii: Radii, hopeless: Mask) -> Iterator[tuple[Outline, complex]]:
        while True:
            centre, self._tries = _next_centre(
                self._rng, hopeless, self._latest, self._tries, self._count_all
            )
            if self._tries <= 0:
                return
            self._latest = random_outline(self._rng, radii)
            if on_canvas(self._latest, centre):
                self._tries -= 1
                yield self._latest, centre
            elif self._count_all:
                self._tries -= 1

    def add_clear(self, radii: Radii, blocked: Mask) -> Mask | None:
        """Add a shape that fits clear of `blocked`."""
        for outline, centre in self._candidates(radii, blocked):
            if fits(blocked, outline, centre):
                stamp(self.image, outline, centre)
                return body(outline, centre)
        return None

    def add_apart(self, radii: Radii, blocked: Mask) -> Mask | None:
        """Add a shape whose body shares no pixel with `blocked`."""
        for outline, centre in self._candidates(radii, blocked):
            if not shared_pixels(filled := body(outline, centre), blocked):
                stamp(self.image, outline, centre)
                return filled
        return None

    def add_touching(self, radii: Radii, target: Mask, most: int, blocked: Mask) -> Mask | None:
        """Add a shape, clear of `blocked`, whose body shares 1 to `most` pixels with `target`."""
        # The city-block length of the longest radius, with a pixel on each axis for flooring.
        reach = int(radii[0] * math.sqrt(2)) + 2
        for outline, centre in self._candidates(radii, blocked | target | ~halo(target, reach)):
            if fits(target, outline, centre) or not fits(blocked, outline, centre):
                continue
            if 1 <= shared_pixels(filled := body(outline, centre), target) <= most:
                stamp(self.image, outline, centre)
                return filled
        return None


def two_touching_pairs(rng: Rng, label: int) -> Mask | None:
    """Task 3: two touching pairs, and not a touching group of three with one apart."""
    scene = _Scene(rng, count_all=False)
    earlier = None
    for size in (2, 2) if label else (1, 3):
        blocked = blank() if earlier is None else halo(earlier, 16)
        group = scene.add_clear(MEDIUM, blocked)
        if group is None:
            return None
        for _ in range(size - 1):
            member = scene.add_touching(MEDIUM, group, 3, blocked)
            if member is None:
                return None
            group |= member
        earlier = group
    return scene.image


def in_contact(rng: Rng, label: int) -> Mask | None:
    """Task 11: a large and a smaller shape touch."""
    scene = _Scene(rng, count_all=True)
    large = scene.add_clear((48.0, 16.0), blank())
    if large is None:
        return None
    radii = (21.0, 7.0)
    smaller = (
        scene.add_touching(radii, large, 4, blank()) if label else scene.add_apart(radii, halo(large, 10))
    )
    return None if smaller is None else scene.image

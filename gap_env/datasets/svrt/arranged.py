"""The tasks whose shapes go on a layout, where one failed fit redraws the whole image.

Each rule makes one attempt and returns None if it fails. A docstring says what label 1 shows.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from gap_env.datasets.svrt import layouts
from gap_env.datasets.svrt.canvas import Mask, blank, body, fits, stamp
from gap_env.datasets.svrt.contours import (
    MEDIUM,
    SMALL,
    Outline,
    Points,
    Radii,
    mirrored,
    random_contour,
    random_outline,
    trace,
)
from gap_env.datasets.svrt.layouts import SIZE, anywhere, inset
from gap_env.datasets.svrt.randomness import Rng, direction, uniform
from gap_env.jit import kernel


def _arrange(shapes: Iterable[Outline], centres: Iterable[complex]) -> Mask | None:
    """One shape on each centre, if all fit. Shapes are taken lazily, so a failure wastes few."""
    image = blank()
    for centre, outline in zip(centres, shapes, strict=False):
        if not fits(image, outline, centre):
            return None
        stamp(image, outline, centre)
    return image


def _arrange_new(rng: Rng, radii: Radii, centres: tuple[complex, ...], copies: int) -> Mask | None:
    """`_arrange` for new shapes, each `copies` times in a row. One compiled call is quicker."""
    image = blank()
    return image if _stamp_new(image, rng, radii, np.array(centres), copies) else None


@kernel
def _stamp_new(image: Mask, rng: Rng, radii: Radii, centres: Points, copies: int) -> bool:
    for first in range(0, len(centres), copies):
        outline = random_outline(rng, radii)
        for centre in centres[first : first + copies]:
            if not fits(image, outline, centre):
                return False
            stamp(image, outline, centre)
    return True


def _same_or_different(rng: Rng, label: int, radii: Radii, centres: tuple[complex, ...]) -> Mask | None:
    return _arrange_new(rng, radii, centres, copies=len(centres) if label else 1)


def identical_pair(rng: Rng, label: int) -> Mask | None:
    """Task 1: two identical shapes."""
    return _same_or_different(rng, label, (26.25, 2.5), (anywhere(rng), anywhere(rng)))


def equal_separations(rng: Rng, label: int) -> Mask | None:
    """Task 6: two identical pairs, each as far apart as the other."""
    centres = layouts.equal_pairs(rng) if label else layouts.unequal_pairs(rng)
    return _arrange_new(rng, SMALL, centres, copies=2)


def big_at_an_end(rng: Rng, label: int) -> Mask | None:
    """Task 9: three shapes in line, the big one at an end and not in the middle."""
    start, end = anywhere(rng), anywhere(rng)
    middle = start + (end - start) * uniform(rng, 0.25, 0.75)
    second, last = (middle, end) if label else (end, middle)
    contour = random_contour(rng, MEDIUM)
    half = trace(contour, 0.5 + 0j)
    shapes, centres = (half, half, trace(contour, 1 + 0j)), (start, second, last)
    image = _arrange(shapes, centres)
    if image is None:
        return None
    bodies = blank()
    for outline, centre in zip(shapes, centres, strict=True):
        if not fits(bodies, outline, centre):
            return None
        bodies |= body(outline, centre)
    return image


def on_a_square(rng: Rng, label: int) -> Mask | None:
    """Task 10: four identical shapes on the corners of a square."""
    centres = layouts.square(rng) if label else layouts.scattered(rng, 0.0, SIZE - 1.0)
    return _arrange_new(rng, SMALL, centres, copies=4)


def small_pair_is_close(rng: Rng, label: int) -> Mask | None:
    """Task 12: of three shapes, the two small ones are the close pair."""
    first, second, far = layouts.isosceles(rng)
    shapes = (random_outline(rng, radii) for radii in ((10.0, 5.0), (10.0, 5.0), (21.0, 10.0)))
    return _arrange(shapes, (first, second, far) if label else (first, far, second))


def in_line(rng: Rng, label: int) -> Mask | None:
    """Task 14: three identical shapes in line."""
    centres = layouts.in_line(rng) if label else layouts.out_of_line(rng)
    return _arrange_new(rng, SMALL, centres, copies=3)


def identical_on_a_square(rng: Rng, label: int) -> Mask | None:
    """Task 15: the four shapes on a square are identical."""
    return _same_or_different(rng, label, SMALL, layouts.square(rng))


def _with_partners(rng: Rng, outline: Outline, partner: Outline, symmetric: bool) -> Mask | None:
    """Three shapes, each with a partner in its row. The contour is kept until the positions fit."""

    def centres() -> Iterator[complex]:
        for _ in range(3):
            centre = inset(rng)
            yield centre
            yield complex(SIZE - centre.real if symmetric else inset(rng).real, centre.imag)

    image = None
    while image is None:
        image = _arrange((outline, partner) * 3, centres())
    return image


def mirrored_partners(rng: Rng, label: int) -> Mask | None:
    """Task 16: the shapes on one side of the midline are mirror images of those on the other."""
    contour = random_contour(rng, SMALL)
    outline = trace(contour, 1 + 0j)
    partner = trace(mirrored(contour), 1 + 0j) if label else outline
    return _with_partners(rng, outline, partner, symmetric=True)


def odd_one_equidistant(rng: Rng, label: int) -> Mask | None:
    """Task 17: the odd shape is equally far from the three identical ones."""
    return _arrange_new(rng, SMALL, layouts.around_circumcentre(rng, bool(label)), copies=3)


def symmetric_positions(rng: Rng, label: int) -> Mask | None:
    """Task 18: six identical shapes, placed symmetrically about the vertical midline."""
    outline = random_outline(rng, SMALL)
    return _with_partners(rng, outline, outline, symmetric=bool(label))


def _scaled_pair(rng: Rng, label: int, turned: bool) -> Mask | None:
    scales = uniform(rng, 1.0, 4.0), uniform(rng, 1.0, 4.0)
    larger = max(scales)

    def shapes() -> Iterator[Outline]:
        contour = None
        for scale in scales:
            if contour is None or not label:
                contour = random_contour(rng, (10.5 * larger, larger))
            yield trace(contour, scale / larger * (direction(rng) if turned else 1 + 0j))

    return _arrange(shapes(), (anywhere(rng), anywhere(rng)))


def same_up_to_scale(rng: Rng, label: int) -> Mask | None:
    """Task 19: one shape is a scaled copy of the other."""
    return _scaled_pair(rng, label, turned=False)


def mirror_images(rng: Rng, label: int) -> Mask | None:
    """Task 20: two shapes mirror each other across the perpendicular bisector of their centres."""
    radii = (16.0, 2.0)
    first, second = anywhere(rng), anywhere(rng)
    if not label:
        return _arrange_new(rng, radii, (first, second), copies=1)
    if first == second:
        return None
    contour = random_contour(rng, radii)
    heading = (second - first) / abs(second - first)
    return _arrange((trace(contour, heading), trace(mirrored(contour), heading)), (first, second))


def same_up_to_scale_and_rotation(rng: Rng, label: int) -> Mask | None:
    """Task 21: one shape is a scaled and turned copy of the other."""
    return _scaled_pair(rng, label, turned=True)


def identical_in_line(rng: Rng, label: int) -> Mask | None:
    """Task 22: the three shapes in line are identical."""
    return _same_or_different(rng, label, SMALL, layouts.in_line(rng))

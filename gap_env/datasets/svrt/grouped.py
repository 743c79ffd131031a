"""The tasks whose identical shapes are placed one at a time, redrawing only the position that fails.

Each rule makes one attempt and returns None if it fails. A docstring says what label 1 shows.
"""

from itertools import islice

from gap_env.datasets.svrt.canvas import Mask, blank, drawn, find_place, fits, halo, stamp
from gap_env.datasets.svrt.contours import MEDIUM, outlines, random_outline
from gap_env.datasets.svrt.randomness import Rng

# The original has no limit in tasks 5 and 7, and so hangs when no place is left.
PATIENCE = 100_000


def _groups(rng: Rng, count: int, copies: int) -> Mask | None:
    image = blank()
    for outline in islice(outlines(rng, MEDIUM, copies), count):
        centre, tries = find_place(rng, image, outline, PATIENCE)
        if tries < 0:
            return None
        stamp(image, outline, centre)
    return image


def two_pairs(rng: Rng, label: int) -> Mask | None:
    """Task 5: two identical pairs, and not four different shapes."""
    return _groups(rng, 4, copies=2 if label else 1)


def two_triplets(rng: Rng, label: int) -> Mask | None:
    """Task 7: two identical triplets, and not three pairs."""
    return _groups(rng, 6, copies=3 if label else 2)


def same_offset(rng: Rng, label: int) -> Mask | None:
    """Task 13: two pairs of a big and a small shape, with the same offset from big to small."""
    big, small = random_outline(rng, (32.0, 16.0)), random_outline(rng, (10.0, 5.0))
    reach = 32
    image = blank()
    tries = 100

    first_big, tries = find_place(rng, image, big, tries)
    if tries < 0:
        return None
    stamp(image, big, first_big)

    near = halo(image, reach)
    while True:
        first_small, tries = find_place(rng, image, small, tries)
        if tries < 0:
            return None
        if not fits(near, small, first_small):
            break
    stamp(image, small, first_small)

    second_big, tries = find_place(rng, image, big, tries)
    second_small = same_place = second_big + first_small - first_big
    # Restarting here, not moving the big shape again, gives the original's share of nested shapes.
    if tries < 0 or not fits(image, small, same_place):
        return None
    stamp(image, big, second_big)

    if not label:
        near = halo(drawn(big, second_big), reach)
        while abs(second_small - same_place) < reach or fits(near, small, second_small):
            second_small, tries = find_place(rng, image, small, tries)
            if tries < 0:
                return None
    stamp(image, small, second_small)
    return image

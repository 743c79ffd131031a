"""Draws the images of the 23 SVRT tasks (Fleuret et al., 2011).

The images follow the original generator's distribution, with its flaws and the bias of its redraws.
The rules are plain Python over a few shared kernels: compiling each rule would compile those again.
"""

import operator
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gap_env.datasets.svrt import arranged, grouped, nested, touching
from gap_env.datasets.svrt.canvas import Mask
from gap_env.datasets.svrt.randomness import Rng, seeded

RULES: dict[int, Callable[[Rng, int], Mask | None]] = {
    1: arranged.identical_pair,
    2: nested.near_the_border,
    3: touching.two_touching_pairs,
    4: nested.small_inside,
    5: grouped.two_pairs,
    6: arranged.equal_separations,
    7: grouped.two_triplets,
    8: nested.copy_inside,
    9: arranged.big_at_an_end,
    10: arranged.on_a_square,
    11: touching.in_contact,
    12: arranged.small_pair_is_close,
    13: grouped.same_offset,
    14: arranged.in_line,
    15: arranged.identical_on_a_square,
    16: arranged.mirrored_partners,
    17: arranged.odd_one_equidistant,
    18: arranged.symmetric_positions,
    19: arranged.same_up_to_scale,
    20: arranged.mirror_images,
    21: arranged.same_up_to_scale_and_rotation,
    22: arranged.identical_in_line,
    23: nested.one_inside_one_outside,
}


def draw(task: int, label: int, seed: int) -> NDArray[np.uint8]:
    """A new (128, 128) image with background 0 and ink 255, as a pure function of the arguments.

    Images are independent whenever their tasks, labels or seeds differ.
    """
    task, label, seed = operator.index(task), operator.index(label), operator.index(seed)
    if task not in RULES:
        raise ValueError(f"SVRT has tasks 1 to {len(RULES)}, not {task}.")
    if label not in (0, 1):
        raise ValueError(f"An SVRT label is 0 or 1, not {label}.")
    if not 0 <= seed < 2**64:
        raise ValueError(f"The seed must be in [0, 2**64), not {seed}.")
    rng = seeded(seed, stream=2 * task + label)
    image = None
    while image is None:
        image = RULES[task](rng, label)
    return image

"""Draws the images of the 13 test sets, with the original generator's flaws and the bias of its redraws."""

from collections.abc import Callable
from functools import partial
from random import Random

import cv2
import numpy as np

from gap_env.arrays import Image
from gap_env.datasets.svrt_ood import figures, polygons
from gap_env.datasets.svrt_ood.canvas import blank

RULES: dict[str, Callable[[Random, bool, Image], None]] = {
    "regular": polygons.regular,
    "irregular": polygons.irregular,
    "open": polygons.opened,
    "wider_line": partial(polygons.irregular, thickness=2),
    "random_color": polygons.irregular,
    "filled": polygons.filled,
    "scrambled": polygons.scrambled,
    "lines": partial(figures.waves, closed=False),
    "arrows": figures.arrows,
    "rectangles": figures.rectangles,
    "straight_lines": figures.straight_lines,
    "connected_squares": partial(figures.waves, closed=True),
    "connected_circles": figures.connected_circles,
}


def draw(name: str, label: int, seed: int) -> Image:
    """A new inverted RGB image, (3, 128, 128), as a pure function of the arguments. Label 1 is same."""
    rng = Random(f"{name}/{label}/{seed}")
    while True:
        mask = blank()
        RULES[name](rng, bool(label), mask)
        if (name == "scrambled" and not label) or _outermost_blobs(mask) == 2:
            break
    ink = [rng.randint(0, 255) for _ in "rgb"] if name == "random_color" else [255] * 3
    return mask & np.array(ink, np.uint8)[:, None, None]


def _outermost_blobs(mask: Image) -> int:
    return len(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])

"""Putting outlines on the canvas, and the masks that say where they may go."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from gap_env.datasets.svrt.contours import Outline
from gap_env.datasets.svrt.layouts import SIZE, anywhere
from gap_env.datasets.svrt.randomness import Rng
from gap_env.jit import kernel

Mask = NDArray[np.uint8]  # (SIZE, SIZE): 0 or INK. An image is the mask of its outlines.

INK = 255


def blank() -> Mask:
    """Return a new canvas without ink."""
    return np.zeros((SIZE, SIZE), np.uint8)


@kernel
def on_canvas(outline: Outline, centre: complex) -> bool:
    """Whether the outline leaves the outermost ring of pixels blank."""
    for index in range(len(outline)):
        x, y = outline[index, 0] + int(centre.real), outline[index, 1] + int(centre.imag)
        if min(x, y) < 1 or max(x, y) > SIZE - 2:
            return False
    return True


@kernel
def fits(blocked: Mask, outline: Outline, centre: complex) -> bool:
    """Whether the outline is on the canvas, with nothing blocked in any pixel's 3×3 neighbourhood."""
    if not on_canvas(outline, centre):
        return False
    for index in range(len(outline)):
        x, y = outline[index, 0] + int(centre.real), outline[index, 1] + int(centre.imag)
        for row in range(y - 1, y + 2):
            if blocked[row, x - 1] | blocked[row, x] | blocked[row, x + 1]:
                return False
    return True


@kernel
def stamp(image: Mask, outline: Outline, centre: complex) -> None:
    """Ink an outline that is on the canvas."""
    for index in range(len(outline)):
        image[outline[index, 1] + int(centre.imag), outline[index, 0] + int(centre.real)] = INK


@kernel
def find_place(rng: Rng, blocked: Mask, outline: Outline, tries: int) -> tuple[complex, int]:
    """Move the outline anywhere until it fits: its centre, and the tries left (negative on failure)."""
    while True:
        tries -= 1
        centre = anywhere(rng)
        if tries < 0 or fits(blocked, outline, centre):
            return centre, tries


def covers(mask: Mask, centre: complex) -> bool:
    """Whether the centre is on the canvas and in the mask."""
    x, y = int(centre.real), int(centre.imag)
    return 0 <= x < SIZE and 0 <= y < SIZE and bool(mask[y, x])


def drawn(outline: Outline, centre: complex) -> Mask:
    """The outline alone."""
    image = blank()
    stamp(image, outline, centre)
    return image


def body(outline: Outline, centre: complex) -> Mask:
    """The outline and the pixels 4-connected to its centre."""
    mask = drawn(outline, centre)
    if not covers(mask, centre):
        cv2.floodFill(mask, None, (int(centre.real), int(centre.imag)), (INK,))
    return mask


@kernel
def _fade(source: Mask, target: Mask) -> None:
    for x in range(SIZE):
        target[x] = max(target[x], np.uint8(max(source[x], np.uint8(1)) - np.uint8(1)))


@kernel
def _spread_vertically(levels: Mask) -> None:
    """Spread each level up and down its column, losing one a row."""
    for y in range(1, SIZE):
        _fade(levels[y - 1], levels[y])
    for y in range(SIZE - 1, 0, -1):
        _fade(levels[y], levels[y - 1])


def halo(mask: Mask, reach: int) -> Mask:
    """The pixels at city-block distance `reach` or less from the mask."""
    # Whole rows at a time vectorise, which makes this several times faster than cv2.distanceTransform.
    levels = mask
    for _ in range(2):
        levels = cast(Mask, cv2.transpose(levels))
        _spread_vertically(levels)
    return cast(Mask, cv2.threshold(levels, INK - reach - 1, INK, cv2.THRESH_BINARY)[1])


def shared_pixels(first: Mask, second: Mask) -> int:
    """Count the pixels that are set in both masks."""
    return int(np.count_nonzero(first & second))

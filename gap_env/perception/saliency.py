"""Saliency maps: how much each pixel stands out."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

import cv2
import numpy as np

from gap_env.arrays import Floats, Image, Ints
from gap_env.errors import require_choice
from gap_env.jit import kernel
from gap_env.perception import blur
from gap_env.perception.tiles import inked_tiles, load_tile, store_tile

_REACH = 3  # half a 5×5 patch, plus the step to a neighbour


class Saliency(Protocol):
    """A saliency map: any function, or callable object, that scores each pixel of an image."""

    def __call__(self, image: Image) -> Floats:
        """Compute how much each pixel stands out.

        Args:
            image: uint8 (channel, height, width).

        Returns:
            A new float32 array (height, width), finite and non-negative, on any scale.
        """


@dataclass(frozen=True)
class ErrorNeurons:
    """The paper's saliency: the squared distance from each pixel's 5×5 patch to the eight one pixel away.

    Args:
        blur: Blur first and divide by the maximum, as the authors' code does for line drawings.
        border: What a patch reads past the border: zeros, or the nearest edge pixel.
        aggregate: How the eight distances are combined. Under "min", a straight edge matches itself and
            scores zero, so corners win.
    """

    blur: bool = True
    """Blur first and divide by the maximum, as the authors' code does for line drawings."""
    border: Literal["zero", "edge"] = "zero"
    """What a patch reads past the border."""
    aggregate: Literal["min", "mean"] = "min"

    def __post_init__(self) -> None:
        require_choice("border", self.border, ("zero", "edge"))
        require_choice("aggregate", self.aggregate, ("min", "mean"))

    def __call__(self, image: Image) -> Floats:
        image, edge = np.ascontiguousarray(image), self.border == "edge"
        tiles = inked_tiles(image, _REACH + blur.REACH * self.blur)
        planes, peak = blur.blur(image, tiles, edge) if self.blur else (image.astype(np.float32), 255.0)
        return _error_neurons(planes, tiles, 1 / peak**2, edge, self.aggregate == "mean")


@dataclass(frozen=True)
class Pooled:
    """The square root of another map, box-blurred twice, so that an object outscores a sharp speck.

    Args:
        source: A map of squared errors, such as `ErrorNeurons`.
        reach: Half the box's side, in pixels.
    """

    source: Saliency
    reach: int
    """Half the square's side, in pixels."""

    def __call__(self, image: Image) -> Floats:
        square = (2 * self.reach + 1,) * 2
        pooled = cv2.blur(cv2.blur(np.sqrt(self.source(image)), square), square)
        return np.asarray(np.maximum(pooled, 0), np.float32)  # running sums can end just below zero


def error_neurons(planes: Floats) -> Floats:
    """Apply error neurons to any features, taking the minimum distance and repeating the image's edge.

    Args:
        planes: Features (channel, height, width). They are neither blurred nor scaled.

    Returns:
        The saliency map, (height, width).
    """
    whole = np.array([[0, planes.shape[1], 0, planes.shape[2]]], np.int64)
    return _error_neurons(np.ascontiguousarray(planes, np.float32), whole, 1.0, True, False)


@kernel
def _sum_of_five(source: Floats, step: int, out: Floats) -> None:
    s = np.uint64(step)
    two = s + s
    for i in range(np.uint64(len(out))):
        out[i] = (source[i] + source[i + two + two]) + (source[i + s] + source[i + two + s]) + source[i + two]


@kernel
def _leave_out(distances: Floats, start: int, step: int, count: int, shift: int, neutral: float) -> None:
    """Neutralise both comparisons of each pixel on a line just outside the image."""
    for outside in range(start, start + step * count, step):
        distances[outside] = neutral
        if outside >= shift:
            distances[outside - shift] = neutral


@kernel
def _error_neurons(planes: Floats, tiles: Ints, gain: float, edge: bool, mean: bool) -> Floats:
    """The distance for one shift is a box sum of squared differences, and opposite shifts share it."""
    channels, height, width = planes.shape
    saliency = np.zeros((height, width), np.float32)
    if height * width == 1:  # no neighbour to take a minimum over
        return saliency
    neutral, scale = 0.0 if mean else np.inf, np.float32(gain)
    one: Any = np.int64(1)  # a literal would make numba compile each callee again for that value
    for t in range(len(tiles)):
        tile = tiles[t]
        rows, columns = tile[1] - tile[0], tile[3] - tile[2]
        stride = columns + 2 * _REACH
        shifts = (one, stride - 1, stride, stride + 1)
        squares = np.zeros((4, (rows + 6) * stride + 4), np.float32)
        for c in range(channels):
            flat = load_tile(planes[c], tile, np.int64(_REACH), edge)
            for k in range(4):
                square, shifted = squares[k], flat[shifts[k] :]
                for i in range(len(square)):
                    square[i] += (flat[i] - shifted[i]) ** 2
        down = np.empty((rows + 2) * stride + 4, np.float32)
        distances = np.empty((rows + 2) * stride, np.float32)  # covers the tile and a ring around it
        result = np.empty(rows * stride, np.float32)
        result.fill(neutral)
        for k in range(4):
            shift = shifts[k]
            _sum_of_five(squares[k], stride, down)
            _sum_of_five(down, one, distances)
            for outside, start, step, count in (
                (tile[0] == 0, 0 * one, one, columns + 2),
                (tile[1] == height, (rows + 1) * stride, one, columns + 2),
                (tile[2] == 0, 0 * one, stride, rows + 2),
                (tile[3] == width, columns + 1, stride, rows + 2),
            ):
                if outside:
                    _leave_out(distances, start, step, count, shift, neutral)
            ahead, behind = distances[stride + 1 :], distances[stride + 1 - shift :]
            if mean:
                for i in range(len(result)):
                    result[i] += scale * (ahead[i] + behind[i])
            else:
                for i in range(len(result)):
                    result[i] = min(result[i], scale * min(ahead[i], behind[i]))
        store_tile(result, stride, tile, saliency)
    if mean:
        for y in range(height):
            for x in range(width):
                neighbours = (1 + (y > 0) + (y < height - 1)) * (1 + (x > 0) + (x < width - 1)) - 1
                saliency[y, x] /= max(neighbours, 1)
    return saliency

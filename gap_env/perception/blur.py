"""The 7×7 Gaussian blur that the GAP authors apply to line drawings."""

import numpy as np

from gap_env.arrays import Floats, Image, Ints
from gap_env.jit import kernel
from gap_env.perception.tiles import largest, load_tile, store_tile

REACH = 3
_BELL = np.exp(-(np.arange(-REACH, REACH + 1) ** 2) / (2 * 1.4**2))
_TAPS = tuple((_BELL / _BELL.sum()).astype(np.float32))


@kernel
def _smooth(source: Floats, step: int | np.int64, out: Floats) -> None:
    s = np.uint64(step)
    two, three = s + s, s + s + s
    for i in range(np.uint64(len(out))):
        # Adding mirrored taps first gives a flipped image exactly the flipped result.
        centre = i + three
        out[i] = (
            _TAPS[0] * (source[i] + source[centre + three])
            + _TAPS[1] * (source[i + s] + source[centre + two])
            + _TAPS[2] * (source[i + two] + source[centre + s])
            + _TAPS[3] * source[centre]
        )


@kernel
def blur(image: Image, tiles: Ints, edge: bool) -> tuple[Floats, float]:
    """Blur an image, skipping its blank parts.

    Args:
        image: uint8 (channel, height, width).
        tiles: Boxes from `inked_tiles`, which must cover `REACH` pixels around the ink.
        edge: Whether the edge pixels repeat past the border. Otherwise zeros lie there.

    Returns:
        The blurred image, still on the scale of 0 to 255, and its maximum (1 if it is blank).
    """
    blurred = np.zeros(image.shape, np.float32)
    peak = 0.0
    for t in range(len(tiles)):
        tile = tiles[t]
        rows, width = tile[1] - tile[0], tile[3] - tile[2]
        stride = width + 2 * REACH
        down, across = np.empty((rows + 1) * stride, np.float32), np.empty(rows * stride, np.float32)
        for c in range(len(image)):
            _smooth(load_tile(image[c], tile, REACH, edge), stride, down)
            _smooth(down, np.int64(1), across)
            for row in range(rows):
                for x in range(width, stride):
                    across[row * stride + x] = 0
            peak = max(peak, largest(across))
            store_tile(across, stride, tile, blurred[c])
    return blurred, peak if peak > 0 else 1.0

"""What a scanpath table says of a problem's images: their file, their checksum and their pixels."""

import os
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gap_env.arrays import Array, Floats, Ints
from gap_env.datasets import Dataset

_MOST_DECIMALS = 9


def file_names(dataset: Dataset) -> dict[str, str]:
    """The path of each of the data's files below the folder that holds them all, by its `origin`."""
    if not (files := dataset.all_origins()):
        return {}
    root = Path(os.path.commonpath([Path(file).absolute().parent for file in files]))
    return {file: Path(file).absolute().relative_to(root).as_posix() for file in files}


class Images(NamedTuple):
    """The sizes of one problem's panels, each as (panel, 2) widths and heights. It holds no label."""

    shown: Ints
    original: Ints
    """Those of the files, which a table's pixels refer to."""
    checksum: str
    """Of the pixels. It begins with a letter, so that no spreadsheet takes it for a number."""

    @classmethod
    def of(cls, dataset: Dataset, index: int) -> "Images":
        """Measure the problem `index`."""
        panels, file = dataset.problem(index).panels, dataset.original_size(index)
        shown = np.array([panel.shape[:0:-1] for panel in panels])
        checksum = zlib.crc32(b"".join(panel.tobytes() for panel in panels))
        return cls(shown, np.broadcast_to(file[::-1], shown.shape) if file else shown, f"c{checksum:08x}")


def locations_of(pixels: Array, shown: Ints, original: Ints) -> Floats:
    """Convert pixels of images of the sizes `original` to locations on panels of the sizes `shown`.

    All three are (fixation, 2).
    """
    locations = ((pixels + 0.5) * shown / original - 0.5) * 2 / (shown - 1).clip(1) - 1
    # Rounding errors must not move the very middle, 0, into the pixel before it.
    return np.asarray(locations.round(13).clip(-1, 1), np.float32)


def pixels_of(locations: Floats, shown: Ints, original: Ints) -> Array:
    """The inverse of `locations_of`, with as few decimals as give the same locations again."""
    pixels = exact = ((locations.astype(float) + 1) / 2 * (shown - 1) + 0.5) * original / shown - 0.5
    for decimals in range(_MOST_DECIMALS, -1, -1):
        short = exact.round(decimals) + 0.0  # which turns −0 into 0
        pixels = np.where(locations_of(short, shown, original) == locations, short, pixels)
    return np.asarray(pixels)

"""64-bit hashes of glimpses, panels and crops, under which a `Memo` keeps the encoder's results."""

import numpy as np

from gap_env.arrays import Array, Floats, Ints
from gap_env.jit import kernel
from gap_reasoners.encoders.objects.views import Views, find_source_glimpses
from gap_reasoners.packing import Panels

_u64 = np.uint64


def hash_glimpses(what: Floats, where: Floats, sizes: Ints) -> Array:
    """Return a uint64 for each glimpse, from its contents, its location and its panel's size. Black gives 0.

    Args:
        what: The glimpses, (glimpse, ...).
        where: Their locations, (glimpse, 2).
        sizes: The height and width of each one's panel, (glimpse, 2).
    """
    words = np.ascontiguousarray(what, np.float32).reshape(len(what), -1).view(np.uint32)
    locations = np.ascontiguousarray(where, np.float32).view(np.uint64)[:, 0]
    return _hash_glimpses(words, locations, np.ascontiguousarray(sizes))


def hash_panels(panels: Panels, sizes: Ints) -> Array:
    """Return a uint64 for each of `panels`, of these `sizes`. Black glimpses change nothing."""
    glimpse_count = panels.mask.shape[1]
    what, where = (array.reshape(-1, *array.shape[2:]) for array in panels[:2])
    hashes = hash_glimpses(what, where, sizes.repeat(glimpse_count, 0)).reshape(-1, glimpse_count)
    return _chain_hashes(hashes * panels.mask)


def hash_crops(views: Views, glimpse_hashes: Array, panels: Ints, boxes: Floats) -> Array:
    """Return a uint64 for the crop about each of `boxes` on `panels`, from its box and its glimpses."""
    return _hash_crops(glimpse_hashes, *views[2:], panels, np.ascontiguousarray(boxes))


@kernel
def _mix_bits(value: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    value = (value ^ (value >> _u64(30))) * _u64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> _u64(27))) * _u64(0x94D049BB133111EB)
    return value ^ (value >> _u64(31))


@kernel
def _hash_glimpses(words: Array, locations: Array, sizes: Ints) -> Array:
    multipliers = np.array([_mix_bits(_u64(index + 1)) | _u64(1) for index in range(words.shape[1])])
    hashes = np.zeros(len(words), np.uint64)
    for glimpse in range(len(words)):
        total = _u64(0)
        for index in range(words.shape[1]):
            total += _u64(words[glimpse, index]) * multipliers[index]
        if total:
            size = _u64(sizes[glimpse, 0] << 32 | sizes[glimpse, 1])
            hashes[glimpse] = _mix_bits(_mix_bits(_mix_bits(total) + locations[glimpse]) + size)
    return hashes


@kernel
def _chain_hashes(hashes: Array) -> Array:
    """Combine each row's hashes in order, without those that are 0."""
    chained = np.zeros(len(hashes), np.uint64)
    for row in range(len(hashes)):
        for value in hashes[row]:
            if value:
                chained[row] = _mix_bits(chained[row] + value)
    return chained


@kernel
def _hash_crops(
    glimpse_hashes: Array, places: Floats, starts: Ints, foveas: Floats, panels: Ints, boxes: Floats
) -> Array:
    hashes, words = np.zeros(len(boxes), np.uint64), boxes.view(np.uint32)
    for index, panel in enumerate(panels):
        for word in words[index]:
            hashes[index] = _mix_bits(hashes[index] + _u64(word))
        offsets = boxes[index, :2] - places[starts[panel] : starts[panel + 1]]
        for source in find_source_glimpses(offsets, boxes[index, 2], foveas[panel]):
            hashes[index] = _mix_bits(hashes[index] + glimpse_hashes[starts[panel] + source])
    return hashes

"""The splits that a collection lacks, made from its training images."""

import numpy as np

from gap_env.arrays import Array, Bools, Ints
from gap_env.datasets.base import stable_seed
from gap_env.datasets.folder.catalogue import Catalogue
from gap_env.datasets.folder.names import TEST, TRAIN, UNASSIGNED, VAL
from gap_env.errors import InputError

SHARE = 0.15
"""Of each class, for a split that is made."""
_SLACK = 0.2


def assign(catalogue: Catalogue, seed: int) -> Ints:
    """Each image's split. Identical images stay together.

    An image's name draws a lot: low ones go to test and high ones to val, whatever other images there are.
    Only where that leaves a class's share off by more than a fifth does the line between splits give way.
    """
    splits = np.where(catalogue.splits == UNASSIGNED, TRAIN, catalogue.splits)
    missing = [split for split in (TEST, VAL) if not (splits == split).any()]
    pool = np.flatnonzero(splits == TRAIN)
    _, firsts, groups = np.unique(catalogue.originals[pool], return_index=True, return_inverse=True)
    leaders, lots = pool[firsts], _lots(catalogue.keys, seed)
    for members in _by_class(leaders, catalogue.labels, lots):
        quota, spare = SHARE * len(members), len(members) - 1
        for split in missing:
            drawn = lots[members] < SHARE if split == TEST else lots[members] > 1 - SHARE
            fair = np.clip(drawn.sum(), round(quota * (1 - _SLACK)), round(quota * (1 + _SLACK)))
            count = min(max(int(fair), 1), spare)
            splits[(members if split == TEST else members[::-1])[:count]] = split
            spare -= count
    splits[pool] = splits[leaders][groups]
    return splits


def repeated(catalogue: Catalogue, assigned: Ints) -> Bools:
    """Which images are identical to one in an earlier split. One image in two classes is refused."""
    originals = catalogue.originals
    if len(clashes := np.flatnonzero(catalogue.labels != catalogue.labels[originals])):
        first, second = (
            f"{catalogue.images.origin(number)} ({catalogue.classes[catalogue.labels[number]]!r})"
            for number in (originals[clashes[0]], clashes[0])
        )
        more = f" So it is with {len(clashes) - 1:,} more." if len(clashes) > 1 else ""
        raise InputError(f"{first} and {second} are the same image, in two classes. Remove one.{more}")
    earliest = np.full(len(assigned), TEST)
    np.minimum.at(earliest, originals, assigned)
    return np.asarray(assigned > earliest[originals])


def interleaved(catalogue: Catalogue, numbers: Ints, seed: int) -> Ints:
    """Order the images `numbers` so that any first few have the classes in proportion."""
    classes = _by_class(numbers, catalogue.labels, _lots(catalogue.keys, seed + 1))
    places = np.concatenate([np.arange(len(members)) / max(len(members), 1) for members in classes])
    return np.asarray(np.concatenate(classes)[places.argsort(kind="stable")])


def _by_class(numbers: Ints, labels: Ints, lots: Array) -> list[Ints]:
    ordered = numbers[np.lexsort((lots[numbers], labels[numbers]))]
    return np.split(ordered, np.flatnonzero(np.diff(labels[ordered])) + 1)


def _lots(keys: Array, seed: int) -> Array:
    """Uniform in [0, 1]. Multiplying by an odd number shuffles 64-bit hashes."""
    return np.asarray(keys * np.uint64(stable_seed("lots", seed) | 1) / 2.0**64)

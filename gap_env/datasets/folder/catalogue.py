"""What is known of a collection of labelled images before any is decoded."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from gap_env.arrays import Array, Image, Ints
from gap_env.datasets.base import stable_seed
from gap_env.datasets.folder.names import UNASSIGNED, class_name, folded, in_order


class Entry(NamedTuple):
    """One labelled image: its name, its class as the user spelled it, and any index into `SPLITS`."""

    name: str
    label: str
    split: int = UNASSIGNED


class Sources(NamedTuple):
    """Where a catalogue's facts came from, in words for the user."""

    labels: list[str]
    splits: dict[int, set[str]]
    left_out: list[str]


class Images(Protocol):
    """The images of a catalogue, by their number in it: files, or a user's Python objects."""

    def read(self, number: int, white: int) -> Image:
        """Return image `number` as uint8 (1 or 3, height, width).

        `white` is the value of white in 16 bits.
        """

    def lossy(self, number: int) -> bool:
        """Whether it was saved in a format such as JPEG."""

    def origin(self, number: int) -> str:
        """Which image this is, for messages."""


@dataclass(frozen=True)
class Catalogue:
    """Arrays with a row for each image, which take a few dozen bytes for each."""

    title: str
    images: Images
    classes: tuple[str, ...]
    labels: Ints
    splits: Ints
    keys: Array
    """A hash of each image's name."""
    sizes: Ints  # (image, 2)
    peaks: Ints
    """The brightest value of each 16-bit image, and 0 for others."""
    digests: Array
    """Equal for identical images only."""
    sources: Sources
    numbers: Mapping[str, str] = field(default_factory=dict)
    """The number that a Python dataset has for each class that it names."""

    @cached_property
    def originals(self) -> Ints:
        """The first image that is identical to each, which is mostly itself."""
        return first_alike(self.digests)


def columns(entries: Iterable[Entry]) -> tuple[tuple[str, ...], Ints, Ints, Array]:
    """A catalogue's classes, labels, splits and keys."""
    spellings: dict[str, int] = {}
    rows = np.fromiter(
        (
            (spellings.setdefault(label, len(spellings)), split, stable_seed(ascii(folded(name))))
            for name, label, split in entries
        ),
        [("label", np.int64), ("split", np.int64), ("key", np.uint64)],
    )
    names = [class_name(spelling) for spelling in spellings]
    classes = sorted({folded(name): name for name in sorted(names)}.values(), key=in_order)
    numbers = {folded(name): number for number, name in enumerate(classes)}
    labels = np.array([numbers[folded(name)] for name in names], np.int64)[rows["label"]]
    return tuple(classes), labels, rows["split"].copy(), rows["key"].copy()


def first_alike(digests: Array) -> Ints:
    """For each digest, the place of the first that equals it."""
    _, firsts, groups = np.unique(digests, return_index=True, return_inverse=True)
    return np.asarray(firsts[groups])

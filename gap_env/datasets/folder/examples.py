"""Labelled images that are in Python already."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from gap_env.arrays import Array, Image
from gap_env.datasets.folder.catalogue import Catalogue, Entry, Sources, columns
from gap_env.datasets.folder.names import SPLITS, UNASSIGNED, class_name, folded, split_named
from gap_env.datasets.images import (
    from_pixels,
    is_lossy,
    peak,
    picture_pixels,
    read_pixels,
    require_within_limits,
)
from gap_env.errors import InputError
from gap_env.outputs import expand_path

_IMAGE, _LABEL = ("image", "img"), ("label", "labels")


class Examples:
    """Labelled images that are in Python already, for GAP-Folder-v0's `examples`. Nothing is copied.

    Classes take the names that a torchvision or Hugging Face dataset has for them.

    Args:
        images: Anything with a length that is indexed by number. An image is an array or tensor with its
            channels first, last or absent; a Pillow image; or a file's path.
        labels: A name or number for each image. Without them, each item of `images` must be a pair (image,
            label), or a mapping with the keys "image" and "label".
        splits: "train", "val" or "test" for each image. Splits that it lacks are made.
    """

    def __init__(self, images: Any, labels: Any = None, splits: Any = None) -> None:
        given = [each for each in (images, labels, splits) if each is not None]
        if not all(hasattr(each, "__len__") and hasattr(each, "__getitem__") for each in given):
            raise InputError("Examples must have a length, and be indexed by number.")
        if len(lengths := {len(each) for each in given}) != 1 or 0 in lengths:
            raise InputError(f"Images, labels and splits need one length, above 0, not {sorted(lengths)}.")
        # A pandas column is indexed by its row labels, which a shuffle or a filter leaves out of order.
        self._images, self._labels, self._splits = (getattr(x, "iloc", x) for x in (images, labels, splits))
        self._count, self._names = len(images), _class_names(images if labels is None else labels)
        self._lossy = np.zeros(self._count, bool)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Examples":
        """Return this object itself, since Gymnasium deep-copies an environment's arguments."""
        return self

    def origin(self, number: int) -> str:
        """Name an example in messages.

        Args:
            number: Its index, from 0.

        Returns:
            Such as "Example 7".
        """
        return f"Example {number}"

    def read(self, number: int, white: int) -> Image:
        """Convert one example's image to eight bits.

        Args:
            number: Its index, from 0.
            white: The value that stands for white, if the image has 16 bits.

        Returns:
            uint8 (channel, height, width), with one channel or three.
        """
        origin = self.origin(number)
        return from_pixels(_pixels(self._example(int(number))[0], origin), origin, white)

    def lossy(self, number: int) -> bool:
        """Say whether compression may have changed an example's pixels. It is known once `catalogue` is made.

        Args:
            number: Its index, from 0.

        Returns:
            Whether it was given as the path of a file such as a JPEG. An array never counts as lossy.
        """
        return bool(self._lossy[number])

    @cached_property
    def catalogue(self) -> Catalogue:
        """Each example's class, split, size and checksum, gathered on first use by reading one at a time."""
        measures, digests = np.empty((self._count, 3), np.int64), np.empty(self._count, "S16")

        def entries() -> Iterator[Entry]:
            for number in range(self._count):
                (given, label), origin = self._example(number), self.origin(number)
                pixels = _pixels(given, origin)
                image, brightest = from_pixels(pixels, origin), peak(pixels)
                measures[number] = *image.shape[1:], brightest
                content = repr(image.shape).encode() + (pixels if brightest else image).tobytes()
                digests[number] = hashlib.sha256(content).digest()[:16]
                self._lossy[number] = isinstance(given, str | Path) and is_lossy(given)
                yield Entry(str(number), _label(label, self._names, origin), self._split(number))

        classes, labels, splits, keys = columns(entries())
        sources = Sources(["the examples"], {split: {"the argument splits"} for split in set(splits)}, [])
        numbers = {class_name(name): str(number) for number, name in enumerate(self._names)}
        sizes, peaks = measures[:, :2], measures[:, 2]
        return Catalogue(
            "Examples", self, classes, labels, splits, keys, sizes, peaks, digests, sources, numbers
        )

    def _example(self, number: int) -> tuple[Any, Any]:
        item = self._images[number]
        if self._labels is not None:
            return item, self._labels[number]
        if isinstance(item, Mapping) and (image := _key(item, _IMAGE)) and (label := _key(item, _LABEL)):
            return item[image], item[label]
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise InputError(f"{self.origin(number)} is not a pair (image, label), and no labels are given.")
        return item[0], item[1]

    def _split(self, number: int) -> int:
        if self._splits is None:
            return UNASSIGNED
        if (split := split_named(name := str(self._splits[number]))) == UNASSIGNED:
            raise InputError(f"{self.origin(number)} has the split {name!r}, not one of {', '.join(SPLITS)}.")
        return split


def _key(item: Mapping[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((key for key in keys if key in item), None)


def _class_names(source: Any) -> list[str]:
    """The names that a torchvision or Hugging Face dataset, or a column of one, has for its class numbers."""
    if getattr(source, "target_transform", None) is not None:  # its labels are no longer those numbers
        return []
    feature = getattr(source, "features", None)
    if isinstance(feature, Mapping):
        feature = feature.get(_key(feature, _LABEL))
    found = getattr(feature, "names", None) or getattr(source, "classes", None)
    if not isinstance(found, list | tuple):
        parts = [source.dataset] if hasattr(source, "indices") and hasattr(source, "dataset") else []
        lists = [_class_names(part) for part in parts or getattr(source, "datasets", [])]
        return lists[0] if lists and all(each == lists[0] for each in lists) else []
    names = [str(name[0] if isinstance(name, tuple) else name) for name in found]
    counts = Counter(map(folded, names))
    return [name if counts[folded(name)] == 1 else f"{name} {k}" for k, name in enumerate(names)]


def _label(label: Any, names: list[str], origin: str) -> str:
    value = np.asarray(label)
    if value.size != 1 or value.item() in (None, "") or value.item() != value.item():
        raise InputError(f"{origin} has the label {label!r:.60}. A label is one name or number.")
    if not names or value.dtype.kind not in "iu":
        return str(value.item())
    if not 0 <= value.item() < len(names):
        raise InputError(f"{origin} has the label {value.item()}, for which its dataset has no class.")
    return names[int(value.item())]


def _pixels(image: Any, origin: str) -> Array:
    """Return an array, Pillow image or file as (height, width) or (height, width, channel)."""
    if isinstance(image, str | Path):
        return read_pixels(expand_path(image))
    if isinstance(image, PIL.Image.Image):
        require_within_limits(image.height, image.width, origin)
        return picture_pixels(image, origin)
    pixels = np.asarray(image)
    if pixels.dtype.kind not in "buif" or not (
        pixels.ndim == 2 or (pixels.ndim == 3 and (len(pixels) <= 4) != (pixels.shape[2] <= 4))
    ):
        raise InputError(
            f"{origin} is {pixels.dtype} {pixels.shape}. An image is numbers, (height, width), with one "
            "axis of at most four channels before or after if it has any."
        )
    if pixels.ndim == 3 and len(pixels) <= 4:
        pixels = pixels.transpose(1, 2, 0)
    require_within_limits(pixels.shape[0], pixels.shape[1], origin)
    return pixels

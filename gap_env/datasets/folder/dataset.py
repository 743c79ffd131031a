"""One split of a catalogue."""

import copy
import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gap_env.arrays import Ints
from gap_env.datasets.appearance import Appearance
from gap_env.datasets.base import Dataset, Problem, Request, Task
from gap_env.datasets.folder import splits
from gap_env.datasets.folder.catalogue import Catalogue
from gap_env.datasets.folder.names import SPLITS, TEST, TRAIN, UNASSIGNED, class_name, folded, listed
from gap_env.datasets.folder.settling import settle
from gap_env.datasets.folder.summary import summarise
from gap_env.datasets.lazy import Lazy
from gap_env.datasets.stored import stored_size
from gap_env.errors import InputError, require_choice

TASK = Task("Folder", "classify", ())
"""Its answers are the data's classes."""


class Labelled(Lazy):
    """The images of one split, read when they are asked for."""

    glimpses = 8
    stored = True

    def __init__(
        self, catalogue: Catalogue, request: Request, options: Mapping[str, Any], mirror: bool
    ) -> None:
        """The `options` that are missing are settled from the training images, so that every split agrees."""
        require_choice("split", request.split, (*SPLITS, "all"))
        assigned = splits.assign(catalogue, request.seed)
        assigned[splits.repeated(catalogue, assigned)] = UNASSIGNED
        if TEST not in catalogue.splits:
            parts = (part.tobytes() for part in (catalogue.digests, catalogue.labels, assigned))
            self.collection = hashlib.sha256(b"".join(parts)).hexdigest()[:16]
        split = request.split_of(self.collection)
        self._numbers = _members(catalogue, assigned, split, request.seed)
        self.size = stored_size(request.size, len(self._numbers), "images", split, Path(catalogue.title))
        self._training = _members(catalogue, assigned, "train" if TRAIN in assigned else "all", request.seed)
        classes = options["classes"] if "classes" in options else _trained_classes(catalogue, self._training)
        self.tasks = (replace(TASK, answers=tuple(map(class_name, classes))),)
        self._labels = _labels(catalogue, self._numbers, self.tasks[0].answers)
        self._catalogue, self.flippable = catalogue, mirror
        self._prepare(options)
        scaled = int((self._sizes != catalogue.sizes).any(1).sum())
        self.summary = summarise(catalogue, assigned, split != request.split, self.settled, scaled)

    def origin(self, index: int) -> str:
        """The file that a problem comes from."""
        return self._catalogue.images.origin(self._numbers[index])

    def all_origins(self) -> list[str]:
        return [self._catalogue.images.origin(number) for number in range(len(self._catalogue.labels))]

    def original_size(self, index: int) -> tuple[int, int]:
        height, width = self._catalogue.sizes[self._numbers[index]].tolist()
        return height, width

    def lossy(self, index: int) -> bool:
        number, catalogue = self._numbers[index], self._catalogue
        return catalogue.images.lossy(number) or bool((self._sizes[number] != catalogue.sizes[number]).any())

    def read(self, index: int) -> Problem:
        image = self._catalogue.images.read(self._numbers[index], self._white)
        return Problem([self.appearance.apply(image)], int(self._labels[index]))

    def read_as(self, options: Mapping[str, Any]) -> Dataset:
        if not options or Appearance.from_options(self._settle(options)) == self.appearance:
            return self
        other = copy.copy(self)
        other._prepare(options)
        return other

    def _settle(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return settle(self._catalogue, self._training, {**options, "classes": self.tasks[0].answers})

    def _prepare(self, options: Mapping[str, Any]) -> None:
        """Set all that depends on how the images are read."""
        catalogue, self.settled = self._catalogue, self._settle(options)
        Lazy.__init__(self)
        self.appearance = Appearance.from_options(self.settled)
        require_choice("objects", self.settled["objects"], (True, False))
        self.objects = self.settled["objects"]
        self.inverted = self.appearance.ground == "light"
        brightest = int(catalogue.peaks.argmax())
        self._white = self.appearance.white_of(catalogue.peaks[brightest], catalogue.images.origin(brightest))
        self._sizes = self.appearance.sizes(catalogue.sizes)
        height, width = self._sizes.max(0).tolist()
        self.shape = 1, self.appearance.channels, height, width
        self.ragged = bool((self._sizes != (height, width)).any())


def _members(catalogue: Catalogue, assigned: Ints, split: str, seed: int) -> Ints:
    numbers = np.arange(len(assigned)) if split == "all" else np.flatnonzero(assigned == SPLITS.index(split))
    if not len(numbers):
        raise InputError(
            f"{catalogue.title} has no images for the {split} split. To make missing splits, a class needs "
            "three different training images. The split 'all' takes every image."
        )
    return splits.interleaved(catalogue, numbers, seed)


def _trained_classes(catalogue: Catalogue, training: Ints) -> tuple[str, ...]:
    if len(catalogue.classes) < 2:
        raise InputError(f"{catalogue.title} has only the class {catalogue.classes[0]!r}. It takes two.")
    for number in np.flatnonzero(~np.isin(catalogue.labels, catalogue.labels[training]))[:1]:
        raise InputError(
            f"{catalogue.images.origin(number)} is of the class "
            f"{catalogue.classes[catalogue.labels[number]]!r}, which has no training image."
        )
    return catalogue.classes


def _labels(catalogue: Catalogue, numbers: Ints, answers: tuple[str, ...]) -> Ints:
    """Matched by name, since these images may have fewer classes than a run has."""
    places = {folded(answer): place for place, answer in enumerate(answers)}
    # A run may know a Python dataset's classes by their numbers.
    names = catalogue.classes
    if not any(folded(name) in places for name in names):
        names = tuple(catalogue.numbers.get(name, name) for name in names)
    labels = np.array([places.get(folded(name), -1) for name in names])[catalogue.labels[numbers]]
    for number in numbers[labels < 0][:1]:
        raise InputError(
            f"{catalogue.images.origin(number)} is of the class "
            f"{catalogue.classes[catalogue.labels[number]]!r}. The known classes are: {listed(answers)}."
        )
    return np.asarray(labels)

"""The catalogue of a folder."""

import gc
import hashlib
import os
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from gap_env.arrays import Image, Ints
from gap_env.datasets.cache import Arrays, cached
from gap_env.datasets.folder.catalogue import Catalogue, Entry, columns
from gap_env.datasets.folder.choices import Choices
from gap_env.datasets.folder.layouts import labelled_files
from gap_env.datasets.images import is_lossy, measure, read_bytes, read_planes
from gap_env.errors import InputError

_MANY = 2_000
"""From this many files on, what their headers say is kept in the cache folder."""


class Files:
    """The image files below `root`, by number. Their names share one buffer, which saves memory."""

    def __init__(self, root: Path) -> None:
        self._root, self._names, self._ends = root.absolute(), bytearray(), array("q", [0])

    def __len__(self) -> int:
        return len(self._ends) - 1

    def add(self, name: str) -> None:
        """Append a file, by its path below the root. It gets the next number."""
        self._names += os.fsencode(name)
        self._ends.append(len(self._names))

    def origin(self, number: int) -> str:
        name = os.fsdecode(bytes(self._names[self._ends[number] : self._ends[number + 1]]))
        return f"{self._root}{os.sep}{name}"

    def read(self, number: int, white: int) -> Image:
        return read_planes(Path(self.origin(number)), white)

    def lossy(self, number: int) -> bool:
        return is_lossy(self.origin(number))


@contextmanager
def _without_collection() -> Iterator[None]:
    """The garbage collector would walk a million rows again and again, and find nothing to free."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def survey_files(data: Path, choices: Choices) -> Catalogue:
    """What a folder, or a table and its folder, holds."""
    with _without_collection():
        root, entries, sources = labelled_files(data, choices)
    files = Files(root)

    def noted() -> Iterator[Entry]:
        for entry in entries:
            files.add(entry.name)
            # Without the suffix, an image stays in its split when it is saved in another format.
            yield entry._replace(name=entry.name.rpartition(".")[0])

    classes, labels, splits, keys = columns(noted())
    lengths, state = _stat(files)
    if len(files) < _MANY:
        found = _inspect(files, lengths)
    else:
        found = cached("folder", 2, state, lambda: _inspect(files, lengths))
    sizes, peaks, digests = found["measures"][:, :2], found["measures"][:, 2], found["digests"]
    return Catalogue(str(data), files, classes, labels, splits, keys, sizes, peaks, digests, sources)


def _stat(files: Files) -> tuple[Ints, str]:
    """Each file's length, and a digest that changes when any file does."""
    lengths, digest = np.empty(len(files), np.int64), hashlib.blake2b(digest_size=16)
    for number, file in enumerate(map(files.origin, range(len(files)))):
        try:
            status = os.stat(file)  # noqa: PTH116 (making a `Path` would take as long again)
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from error
        lengths[number] = status.st_size
        digest.update(os.fsencode(f"{file}:{status.st_size}:{status.st_mtime_ns}:"))
    return lengths, digest.hexdigest()


def _inspect(files: Files, lengths: Ints) -> Arrays:
    """Only files of equal length can be identical, so only those are read past their header."""
    measures, digests = np.empty((len(files), 3), np.int64), lengths.astype(np.uint64)
    _, groups, counts = np.unique(lengths, return_inverse=True, return_counts=True)
    for number in range(len(files)):
        path, content = files.origin(number), None
        if counts[groups[number]] > 1:
            content = read_bytes(path)
            digests[number] = int.from_bytes(hashlib.sha256(content).digest()[:8])
        measures[number] = measure(path, content)
    return {"measures": measures, "digests": digests}

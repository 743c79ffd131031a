"""What the readers of every dataset's files share."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

from gap_env.arrays import Image
from gap_env.datasets.base import Dataset
from gap_env.errors import InputError, require_folder

Item = TypeVar("Item")


def in_turns(lists: Sequence[Sequence[Item]]) -> list[tuple[int, Item]]:
    """An item of each list in turn, with that list's number, until all are used up."""
    return [(number, item) for row in zip_longest(*lists) for number, item in enumerate(row) if item]


def stored_size(size: int | None, held: int, things: str, split: str, root: Path | None) -> int:
    """The size that was asked for, or all that the split holds."""
    if size is not None and size > held:
        raise InputError(f"The {split} split of {root} has {held} {things}, not {size}.")
    return size or held


def require_full_size(image: Image, dataset: Dataset, origin: str) -> None:
    """Raise `InputError`, naming `origin`, unless the image has exactly the dataset's height and width."""
    if image.shape[1:] != dataset.shape[2:]:
        name, (height, width) = dataset.tasks[0].dataset, dataset.shape[2:]
        raise InputError(
            f"{origin} is {image.shape[2]}×{image.shape[1]}, and {name} images are {width}×{height}."
        )


def require_one_format(folder: Path, names: Iterable[str]) -> None:
    """Refuse images that differ in their suffix alone, since one picture would count twice."""
    stems: dict[str, str] = {}
    for name in sorted(names):
        if (other := stems.setdefault(name.rpartition(".")[0], name)) != name:
            raise InputError(f"{folder} holds both {other} and {name}. Keep one format of each image.")


@contextmanager
def exporting(dataset: Dataset, folders: list[Path]) -> Iterator[range]:
    """Yield the indices to export. An endless split, an existing folder or a failed write is an error."""
    if dataset.size is None:
        raise InputError("An endless split cannot be exported. Give it a size.")
    try:
        for folder in folders:
            if folder.exists():
                raise InputError(f"{folder} exists already. Export to a new folder.")
        yield range(dataset.size)
    except OSError as error:
        raise InputError(f"Cannot write {error.filename or folders[0]}: {error.strerror}.") from error


def task_folders(root: Path, task_of: Callable[[Path], str | None], wanted: str) -> dict[str, Path]:
    """Each task's folder: `root` itself, or those of the nearest level under it that has any.

    `task_of` gives the task that a folder holds, if any. `wanted` ends the sentence "It holds no".
    """
    require_folder("data", root)
    for level in ([Path(os.path.normpath(root.absolute()))], root.glob("[!._]*/"), root.glob("[!._]*/*/")):
        found: dict[str, Path] = {}
        for folder in sorted(level):
            if (name := task_of(folder)) and found.setdefault(name, folder) != folder:
                raise InputError(f"Both {found[name]} and {folder} hold task {name}. Pass one as data.")
        if found:
            return found
    raise InputError(f"{root} holds no {wanted}.")

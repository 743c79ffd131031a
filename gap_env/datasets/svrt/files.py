"""SVRT images on disk, in any of the three layouts that users have.

problem_NN/class_L/img_I.png                     pysvrt
results_problem_N/sample_L_I.png                 GAP and OCRA
results_problem_N/SPLIT/cat_L/sample_L_I.png     GAMR, and `gap-env generate`
"""

import hashlib
import os
import re
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from gap_env.datasets import stored
from gap_env.datasets.appearance import Appearance
from gap_env.datasets.base import Dataset, Problem, Request, Task, balanced_label, stable_seed
from gap_env.datasets.images import SUFFIXES, is_lossy, read_planes, write_drawing
from gap_env.datasets.stored import in_turns, require_full_size, require_one_format, stored_size
from gap_env.datasets.svrt.catalogue import SHAPE
from gap_env.errors import InputError

_TASK_FOLDER = re.compile(r"(?:results_)?problem_(\d+)", re.IGNORECASE)
_FILE = re.compile(
    r"(?:(?P<split>[^/]+)/(?=cat_|class_))?(?:(?:class|cat)_(?P<folder_label>[01])/)?"
    r"(?:img|sample_(?P<label>[01]))_(?P<number>\d+)\.\w+",
    re.IGNORECASE,
)
_LAYOUTS = "problem_NN/class_L/img_I.png or results_problem_N/[SPLIT/cat_L/]sample_L_I.png"
_SHARES = {"train": (0, 6), "val": (6, 7), "test": (7, 10)}  # tenths of a folder without splits


class File(NamedTuple):
    """One image on disk, with the number and the label that its path gives."""

    number: int
    label: int
    path: str


class Files(Dataset):
    """An SVRT split read from `root`. A folder without splits is divided 60/10/30 by the files' numbers."""

    shape = SHAPE
    flippable = True
    ink = "black"
    inverted = True

    def __init__(self, root: Path, tasks: tuple[Task, ...], request: Request) -> None:
        folders = task_folders(root)
        if missing := [task.name for task in tasks if task.name not in folders]:
            held = ", ".join(sorted(folders, key=int))
            raise InputError(f"{root} has no images of task {', '.join(missing)}. It has task {held}.")
        scans = {task: _scan(folders[task.name]) for task in tasks}
        if all("" in scan for scan in scans.values()):
            self.collection = " ".join(_checksum(scan[""]) for scan in scans.values())
        split = request.split_of(self.collection)
        lists = [alternate(_split(folders[t.name], scans[t], split), t.key, request.seed) for t in tasks]
        self._files, self._scans = in_turns(lists), scans
        self.tasks, self.size = tasks, stored_size(request.size, len(self._files), "images", split, root)
        self._appearance = Appearance.of(self)
        if split == request.split:
            self.summary = [_division(folders[task.name], scan) for task, scan in scans.items()]

    def origin(self, index: int) -> str:
        return self._files[index][1].path

    def all_origins(self) -> list[str]:
        return [file.path for scan in self._scans.values() for split in scan.values() for file in split]

    def lossy(self, index: int) -> bool:
        return is_lossy(self.origin(index))

    def problem(self, index: int) -> Problem:
        task, file = self._files[index]
        image = read_planes(Path(file.path))
        require_full_size(image, self, file.path)
        return Problem([self._appearance.apply(image, self.lossy(index))], file.label, task)


def export(dataset: Dataset, split: str, root: Path) -> None:
    """Write a finite split under `root` in GAMR's layout, which is the one that records the split."""
    for index in range(dataset.size or 0):
        problem = dataset.problem(index)
        folder = root / f"results_problem_{dataset.tasks[problem.task].name}" / split / f"cat_{problem.label}"
        write_drawing(
            folder / f"sample_{problem.label}_{index // len(dataset.tasks):04}.png", problem.panels[0]
        )


def task_folders(root: Path) -> dict[str, Path]:
    """Return the folder of each task at or below `root`, by task name. Finding none is an error."""
    return stored.task_folders(root, _task_of, f"SVRT images. Expected {_LAYOUTS}")


def _task_of(folder: Path) -> str | None:
    match = _TASK_FOLDER.fullmatch(folder.name)
    return str(int(match[1])) if match else None


def _scan(folder: Path) -> dict[str, list[File]]:
    """The files of each split folder, with "" for those in none."""
    splits = defaultdict(list)
    for parent, children, names in os.walk(folder, followlinks=True):
        children[:] = [child for child in children if child[0] not in "._"]
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        names = [name for name in names if not name.startswith(".") and name.lower().endswith(SUFFIXES)]
        require_one_format(Path(parent), names)
        for name in names:
            path, match = f"{parent}{os.sep}{name}", _FILE.fullmatch(prefix + name)
            labels = {match["label"], match["folder_label"]} - {None} if match else set()
            if match is None or len(labels) != 1:
                raise InputError(f"Cannot tell the label of {path}. Expected {_LAYOUTS}.")
            splits[(match["split"] or "").lower()].append(File(int(match["number"]), int(labels.pop()), path))
    if not splits:
        raise InputError(f"{folder} holds no images. Expected {_LAYOUTS}.")
    if "" in splits and len(splits) > 1:
        raise InputError(
            f"{folder} has split folders, and also images in none, such as {splits[''][0].path}."
        )
    return splits


def _checksum(files: list[File]) -> str:
    """Return a hash of the files' numbers, labels and lengths, which tells one collection from another."""
    listing = sorted((file.number, file.label, os.path.getsize(file.path)) for file in files)  # noqa: PTH202
    return hashlib.sha256(repr(listing).encode()).hexdigest()[:16]


def _division(folder: Path, splits: dict[str, list[File]]) -> str:
    if "" in splits:
        return (
            f"{folder}: {len(splits['']):,} images, divided by number into 60% train, 10% val and 30% test."
        )
    held = ", ".join(f"{name} ({len(splits[name]):,} images)" for name in sorted(splits))
    carved = " The last seventh of train is val." if "train" in splits and "val" not in splits else ""
    return f"{folder}: the split folders {held}.{carved}"


def _split(folder: Path, splits: dict[str, list[File]], split: str) -> list[File]:
    if split == "all":
        # A folder such as val-200 repeats files of val.
        unique = {
            (name.partition("-")[0], *file[:2]): file for name in sorted(splits) for file in splits[name]
        }
        return splits.get("") or list(unique.values())
    if "" in splits and split in _SHARES:
        files = _share(splits[""], *_SHARES[split], 10)
    elif "train" in splits and "val" not in splits and split in ("train", "val"):
        files = _share(splits["train"], *_SHARES[split], 7)
    elif split and split in splits:
        files = splits[split]
    else:
        known = ", ".join(_SHARES if "" in splits else sorted(splits))
        raise InputError(f"{folder} has no split {split!r}. Choose from: {known}, all.")
    if not files:
        raise InputError(
            f"{folder} has too few images of each label to make a {split} split. Use split 'all'."
        )
    return files


def _share(files: list[File], start: int, stop: int, parts: int) -> list[File]:
    """Equally many of each label. No seed enters, so that no run can test on another's training images."""
    by_label = [sorted(file for file in files if file.label == label) for label in (0, 1)]
    count = min(map(len, by_label))
    return [file for group in by_label for file in group[count * start // parts : count * stop // parts]]


def alternate(files: list[File], task: str, seed: int) -> list[File]:
    """Shuffle so that the first 2 n files hold n of each label, for as long as both last."""
    shuffled = sorted(files, key=lambda file: (stable_seed(task, seed, *file[:2]), file.path))
    pairs = zip_longest(*([file for file in shuffled if file.label == label] for label in (0, 1)))
    ordered = (pair[balanced_label(2 * i + k, task, seed)] for i, pair in enumerate(pairs) for k in (0, 1))
    return [file for file in ordered if file]

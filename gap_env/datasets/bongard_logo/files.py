"""The layout of the release, ShapeBongard_V2.

TASK/images/PROBLEM/LABEL/K.png     K from 0 to 6, which is the query
ShapeBongard_V2_split.json          the problems of each split
"""

import json
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from gap_env.datasets.appearance import Appearance
from gap_env.datasets.base import Dataset, Request, Task, stable_seed
from gap_env.datasets.bongard_logo.base import SHOWN, TASKS, Bongard, Puzzle
from gap_env.datasets.bongard_logo.splits import official_splits, split_of
from gap_env.datasets.images import read_bytes, read_planes, write_drawing
from gap_env.datasets.stored import exporting, in_turns, require_full_size, stored_size
from gap_env.errors import InputError

_APPEARANCE = Appearance(1, "light", level=0)
LAYOUT = "[ShapeBongard_V2/]TASK/images/PROBLEM/LABEL/K.png"

_SPLIT_FILE = "ShapeBongard_V2_split.json"
_NAME = re.compile(r"ff_nact(\d+(?:_\d+)?)_\d+|(?:bd|hd)_(.+)_\d+")


class Files(Bongard):
    """A split of the Bongard-LOGO release under `root`. Tasks take turns, each in a shuffled order."""

    stored = True

    def __init__(self, root: Path, tasks: tuple[Task, ...], request: Request) -> None:
        held = held_tasks(root)
        if missing := [task.name for task in tasks if task.name not in held]:
            raise InputError(
                f"{root} has no problems of task {', '.join(missing)}. It has {', '.join(held)}."
            )
        self._root, self._splits = root, _read_splits(root)
        lists = {task: self._names(task.name, request) for task in tasks}
        self.tasks = tuple(task for task in tasks if lists[task] or request.task != "all") or tasks
        for task in self.tasks:
            if not lists[task]:
                known = {self._split(name) for name in _problems(root, task.name)} - {""}
                raise InputError(
                    f"{root} has no {task.name} problems in split {request.split!r}. "
                    f"Choose from: {', '.join([*sorted(known), 'all'])}."
                )
        self._puzzles = in_turns([lists[task] for task in self.tasks])
        self.size = stored_size(request.size, 2 * len(self._puzzles), "queries", request.split, root)

    def puzzle(self, number: int) -> Puzzle:
        task, name = self._puzzles[number]
        images = np.empty((2, SHOWN + 1, *self.shape[1:]), np.uint8)
        for label, k in np.ndindex(2, SHOWN + 1):
            path = _path(self._root, self.tasks[task].name, name, label, k)
            image = _APPEARANCE.apply(read_planes(path))
            require_full_size(image, self, str(path))
            images[label, k] = image
        return Puzzle(task, name, self._split(name), images)

    def _names(self, task: str, request: Request) -> list[str]:
        """Shuffled, since names sort by concept and the start of a split should be typical of it."""
        wanted = {request.split, *official_splits(task, request.split)} - {""}
        names = [
            name for name in _problems(self._root, task) if "all" in wanted or self._split(name) in wanted
        ]
        return sorted(names, key=lambda name: stable_seed(name, request.seed))

    def _split(self, name: str) -> str:
        if self._splits is not None:
            return self._splits.get(name, "")
        if match := _NAME.fullmatch(name):
            return split_of(name[:2], match[1].split("_") if match[1] else match[2].split("-"), name)
        return ""


def find_release(folder: Path) -> Path | None:
    """The folder itself or one directly under it, whichever holds problems."""
    return next((root for root in [folder, *sorted(folder.glob("[!._]*/"))] if held_tasks(root)), None)


def held_tasks(root: Path) -> list[str]:
    """Return the names of the tasks that have problem folders under `root`."""
    return [task.name for task in TASKS if _problems(root, task.name)]


def export(dataset: Dataset, split: str, root: Path) -> None:
    """Write a split's whole puzzles under `root`. An odd size gains the last puzzle's other query."""
    assert isinstance(dataset, Bongard)
    with exporting(dataset, [root / _SPLIT_FILE, *(root / task.name for task in dataset.tasks)]) as indices:
        splits = defaultdict(list)
        for index in indices[::2]:
            task, name, official, images = dataset.puzzle(index // 2)
            splits[official or split].append(name)
            for label, k in np.ndindex(2, SHOWN + 1):
                path = _path(root, dataset.tasks[task].name, name, label, k)
                write_drawing(path, images[label, k].repeat(3, 0))
        (root / _SPLIT_FILE).write_text(json.dumps(splits), encoding="utf-8")


def _path(root: Path, task: str, name: str, label: int, k: int) -> Path:
    return root / task / "images" / name / str(label) / f"{k}.png"


def _problems(root: Path, task: str) -> list[str]:
    return [folder.name for folder in root.glob(f"{task}/images/[!._]*/")]


def _read_splits(root: Path) -> dict[str, str] | None:
    """Each problem's split, if the folder records them."""
    path = root / _SPLIT_FILE
    if not path.exists():
        return None
    encoded = read_bytes(path)
    try:
        splits = json.loads(encoded)
    except ValueError as error:
        raise InputError(f"Cannot read {path}: it is damaged ({error}).") from error
    if not isinstance(splits, dict) or not all(
        isinstance(names, list) and all(isinstance(name, str) for name in names) for names in splits.values()
    ):
        raise InputError(f"Cannot read {path}: it must map each split to a list of problem names.")
    return {name: split for split, names in splits.items() for name in names}

"""Puzzles on disk, in the layout that RAVEN, I-RAVEN and RAVEN-FAIR share.

CONFIGURATION/RAVEN_K_SPLIT.npz     image (16, 160, 160), black on white, and target
"""

import re
from pathlib import Path

import numpy as np

from gap_env.datasets import stored
from gap_env.datasets.base import Dataset, Problem, Task
from gap_env.datasets.cache import read_arrays
from gap_env.datasets.raven.base import ALIASES, CANDIDATES, Matrices, make_problem
from gap_env.datasets.raven.configurations import CONFIGURATIONS, SIDE
from gap_env.datasets.stored import exporting, in_turns, stored_size
from gap_env.errors import InputError, require_choice

_FILE = re.compile(r"RAVEN_(\d+)_(train|val|test)\.npz")
_LAYOUT = "CONFIGURATION/RAVEN_K_SPLIT.npz, such as center_single/RAVEN_0_train.npz"
_DIGITS = {"train": range(6), "val": range(6, 8), "test": range(8, 10), "all": range(10)}
"""The last digits of each split's file numbers."""


class Files(Matrices):
    """A RAVEN, I-RAVEN or RAVEN-FAIR split read from `root`. Configurations take turns."""

    def __init__(self, root: Path, tasks: tuple[Task, ...], split: str, size: int | None) -> None:
        require_choice("RAVEN split", split, _DIGITS)
        folders = task_folders(root)
        if missing := [task.name for task in tasks if task.name not in folders]:
            raise InputError(
                f"{root} has no puzzles of task {', '.join(missing)}. It has task {', '.join(folders)}."
            )
        self._files = in_turns([_split(folders[task.name], split) for task in tasks])
        self.tasks, self.size = tasks, stored_size(size, len(self._files), "puzzles", split, root)

    def problem(self, index: int) -> Problem:
        task, path = self._files[index]
        arrays, shape = read_arrays(path), (self.shape[0], SIDE, SIDE)
        if missing := [key for key in ("image", "target") if key not in arrays]:
            raise InputError(f"{path} is not a RAVEN puzzle: it has no {' or '.join(missing)}.")
        image, target = np.asarray(arrays["image"]), np.asarray(arrays["target"])
        if image.shape != shape or image.dtype != np.uint8:
            raise InputError(f"The image in {path} is {image.dtype} {image.shape}, not uint8 {shape}.")
        if target.size != 1 or target.dtype.kind not in "iu" or not 0 <= target.item() < CANDIDATES:
            raise InputError(f"The target in {path} is {target}, not a whole number from 0 to 7.")
        return make_problem(np.ascontiguousarray(~image), target.item(), task)


def export(dataset: Dataset, split: str, root: Path) -> None:
    """Write a finite split under `root`, numbered as the official files so that splits can share it."""
    folders = [root / CONFIGURATIONS[task.name].folder for task in dataset.tasks]
    with exporting(dataset, [folder / _name(0, split) for folder in folders]) as indices:
        written = [0] * len(folders)
        for index in indices:
            problem = dataset.problem(index)
            folders[problem.task].mkdir(parents=True, exist_ok=True)
            with (folders[problem.task] / _name(written[problem.task], split)).open("xb") as file:
                image = ~np.concatenate(problem.panels)
                np.savez_compressed(file, image=image, target=np.int64(problem.label))
            written[problem.task] += 1


def task_folders(root: Path) -> dict[str, Path]:
    """Return the folder of each configuration at or below `root`, by task name. Finding none is an error."""
    tasks = {folder: names[0] for folder, names in ALIASES.items()}
    return stored.task_folders(
        root, lambda folder: tasks.get(folder.name), f"RAVEN puzzles. Expected {_LAYOUT}"
    )


def _name(position: int, split: str) -> str:
    tens, place = divmod(position, len(_DIGITS[split]))
    digit = _DIGITS[split][place]
    return f"RAVEN_{10 * tens + digit}_{next(name for name in _DIGITS if digit in _DIGITS[name])}.npz"


def _split(folder: Path, split: str) -> list[Path]:
    matches = [(match, path) for path in folder.glob("*.npz") if (match := _FILE.fullmatch(path.name))]
    if not matches:
        raise InputError(f"{folder} holds no RAVEN puzzles. Expected {_LAYOUT}.")
    numbered = sorted((int(match[1]), path) for match, path in matches if split in ("all", match[2]))
    if not numbered:
        held = ", ".join(sorted({match[2] for match, _ in matches}))
        raise InputError(f"{folder} has no split {split!r}. Choose from: {held}, all.")
    return [path for _, path in numbered]

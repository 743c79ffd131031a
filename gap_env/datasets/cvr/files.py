"""CVR puzzles on disk, in the official layout: task_RULE/SPLIT/INDEX.png.

A file is four framed tiles side by side. The outlier is the last, and nothing else records the label.
"""

import os
from collections import Counter
from glob import escape, glob
from pathlib import Path

import numpy as np

from gap_env.datasets.base import Dataset, Problem, Request
from gap_env.datasets.cvr.base import Puzzles, shuffled
from gap_env.datasets.cvr.catalogue import PREFIX, RULES, choose, make_task
from gap_env.datasets.cvr.geometry import SIDE
from gap_env.datasets.images import SUFFIXES, read_image, write_drawing
from gap_env.datasets.stored import exporting, in_turns, stored_size, task_folders
from gap_env.errors import InputError

_FRAME = 4
_TILE = SIDE + 2 * _FRAME
_LAYOUT = f"{PREFIX}RULE/SPLIT/INDEX.png"


class Files(Puzzles):
    """A CVR split read from `root`. Rules take turns, and each puzzle's panels are shuffled by the seed."""

    def __init__(self, root: Path, request: Request) -> None:
        folders = task_folders(root, _task_of, f"CVR puzzles. Expected {_LAYOUT}")
        names = [name for name in RULES if name in folders] + sorted(folders.keys() - RULES.keys())
        try:
            self.tasks = choose(request.task, [make_task(name) for name in names])
        except InputError as error:
            raise InputError(f"In {root}, {error}") from None
        self._files = in_turns([_split(folders[task.name], request.split) for task in self.tasks])
        self.size = stored_size(request.size, len(self._files), "puzzles", request.split, root)
        self._seed = request.seed

    def problem(self, index: int) -> Problem:
        task, file = self._files[index]
        path = Path(file)
        image = read_image(path)
        if image.shape[1:] != (_TILE, 4 * _TILE):
            height, width = image.shape[1:]
            raise InputError(f"{path} is {width}×{height}, and CVR files are {4 * _TILE}×{_TILE}.")
        tiles = image.reshape(3, _TILE, 4, _TILE).transpose(2, 0, 1, 3)
        panels = np.invert(tiles[..., _FRAME:-_FRAME, _FRAME:-_FRAME], order="C")
        # By name and not by index, so that a file has one order in every mix and under "all".
        return shuffled(panels, task, self.tasks[task].key, path.parent.name, path.stem, self._seed)


def export(dataset: Dataset, split: str, root: Path) -> None:
    """Write a finite split under `root`, in the layout above. Its folders must not exist yet."""
    folders = [root / f"{PREFIX}{task.name}" / split for task in dataset.tasks]
    written: Counter[int] = Counter()
    with exporting(dataset, folders) as indices:
        for problem in map(dataset.problem, indices):
            panels = list(problem.panels)
            panels.append(panels.pop(problem.label))
            tiles = np.pad(panels, [(0, 0), (0, 0), (_FRAME, _FRAME), (_FRAME, _FRAME)], constant_values=255)
            write_drawing(folders[problem.task] / f"{written[problem.task]:05}.png", np.dstack(list(tiles)))
            written[problem.task] += 1


def _task_of(folder: Path) -> str | None:
    """Return the rule that a folder is named for, or `None`. One that holds rule folders is no rule."""
    is_rule = folder.name.startswith(PREFIX) and not any(folder.glob(f"{PREFIX}*/"))
    return folder.name.removeprefix(PREFIX).lower() if is_rule else None


def _split(folder: Path, split: str) -> list[str]:
    """Paths as strings: there are over a million official files, and a `Path` is slow to make and sort."""
    splits = sorted(child.name for child in folder.glob("[!._]*") if child.is_dir())
    if splits and split not in [*splits, "all"]:
        raise InputError(f"{folder} has no split {split!r}. Choose from: {', '.join(splits)}, all.")
    chosen = [folder / each for each in splits if split in (each, "all")]
    files = [file for each in chosen for file in sorted(glob(f"{escape(str(each))}{os.sep}*"))]  # noqa: PTH207
    files = [file for file in files if file.lower().endswith(SUFFIXES)]
    if not files:
        raise InputError(f"The {split} split of {folder} holds no images. Expected {_LAYOUT}.")
    return files

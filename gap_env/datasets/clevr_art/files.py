"""CLEVR-ART on disk, in the layout of OCRA's renderer and the GAP authors' loader.

rmts_images/SPLIT_ood/prob_I/CLEVR_K.png       candidate K of problem I
rmts_images/RMTS_ood_SPLIT.npz                 objects `x` and labels `y`, by I
idrules_images/...                             likewise, with identity_rules_ood_SPLIT.npz
"""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gap_env.arrays import Array, Image
from gap_env.datasets.art.problems import make_problem
from gap_env.datasets.base import Dataset, Problem, Task, stable_seed
from gap_env.datasets.cache import read_arrays
from gap_env.datasets.clevr_art.base import ClevrArt
from gap_env.datasets.clevr_art.objects import listed_as
from gap_env.datasets.clevr_art.stage import SIDE
from gap_env.datasets.images import read_image, write_image
from gap_env.datasets.stored import exporting, in_turns, stored_size
from gap_env.errors import InputError, require_choice, require_folder


class _Layout(NamedTuple):
    folder: str
    list_name: str
    objects: int


_LAYOUTS = {
    "rmts": _Layout("rmts_images", "RMTS_ood_{}.npz", 6),
    "id": _Layout("idrules_images", "identity_rules_ood_{}.npz", 9),
}
_FOLDERS = {
    "train": ("train_ood",),
    "val": ("val_ood",),
    "test": ("test_ood",),
    "ood-1": ("test_ood_pyramid_sphere",),
    "ood-2": ("test_ood_pyramid_cone", "test_ood_pyramid_torus"),  # the authors' code and paper disagree
    "vehicles": ("test_ood_vehicles",),
}
_PROBLEM = re.compile(r"prob_([0-9]+)")


class _Entry(NamedTuple):
    folder: Path
    objects: Array
    label: int


class Files(ClevrArt):
    """A CLEVR-ART split read from `root`, with images squeezed to the panels' size. Tasks take turns."""

    def __init__(self, root: Path, tasks: tuple[Task, ...], split: str, size: int | None) -> None:
        require_choice("CLEVR-ART split", split, [*_FOLDERS, "all"])
        super().__init__(tasks)
        lists = [_entries(root, task, split) for task in tasks]
        self._entries = in_turns(lists)
        self.size = stored_size(size, len(self._entries), "problems", split, root)

    def listing(self, index: int) -> list[Sequence[int]]:
        return list(self._entries[index][1].objects.tolist())

    def problem(self, index: int) -> Problem:
        task, entry = self._entries[index]
        paths = [entry.folder / f"CLEVR_{k}.png" for k in range(len(self.tasks[task].answers))]
        return make_problem([_squeeze(read_image(path)) for path in paths], entry.label, task)


def _squeeze(image: Image) -> Image:
    return np.array([cv2.resize(plane, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR) for plane in image])


def task_folder(root: Path, task: Task) -> Path | None:
    """Return the folder of a task's images, which is `root` or a usual place below it, or `None`."""
    require_folder("data", root)
    name = _LAYOUTS[task.name].folder
    if root.resolve().name == name:
        return root
    places = (root / parent / name for parent in ("", "output", "clevr_art", "data/clevr_art"))
    return next((place for place in places if place.is_dir()), None)


def _entries(root: Path, task: Task, split: str) -> list[_Entry]:
    home = task_folder(root, task)
    if home is None:
        raise InputError(f"{root} has no folder {_LAYOUTS[task.name].folder}, for task {task.name}.")
    held = {name: home / f for name, folders in _FOLDERS.items() for f in folders if (home / f).is_dir()}
    carved = split in ("train", "val") and "val" not in held
    source = "train" if carved else split
    names = [name for name in held if source in (name, "all")]
    if not names:
        expected = _FOLDERS.get(source, _FOLDERS["test"])[0]
        raise InputError(f"{home} has no {split} split. Expected a folder such as {expected}/prob_0.")
    entries = [entry for name in names for entry in _scan(root, held[name], task, name)]
    if carved:
        # By content, since the official lists repeat problems. No seed enters, so that all runs agree.
        entries = [
            e for e in entries if (stable_seed(*e.objects.ravel().tolist()) % 10 == 0) == (split == "val")
        ]
    if not entries:
        raise InputError(f"{held[names[0]]} has too few prob_I folders to make a {split} split.")
    return entries


def _scan(root: Path, folder: Path, task: Task, split: str) -> list[_Entry]:
    name = _LAYOUTS[task.name].list_name.format(listed_as(split))
    # The lists ship at the top of OCRA's repository, and need not be copied from there.
    path = next((place / name for place in (folder.parent, root) if (place / name).exists()), None)
    if path is None:
        raise InputError(f"{folder.parent / name} is missing. It holds the labels, and ships with OCRA.")
    objects, labels = _read_list(path, task)
    found = sorted(
        (int(match[1]), p) for p in folder.glob("prob_*/") if (match := _PROBLEM.fullmatch(p.name))
    )
    if found and found[-1][0] >= len(labels):
        raise InputError(f"{found[-1][1]} has no label: {path} lists {len(labels)} problems.")
    return [_Entry(problem, objects[number], int(labels[number])) for number, problem in found]


def _read_list(path: Path, task: Task) -> tuple[Array, Array]:
    arrays, count = read_arrays(path), _LAYOUTS[task.name].objects
    objects, labels = (np.asarray(arrays.get(name)) for name in "xy")
    whole = objects.dtype.kind in "iu" and labels.dtype.kind in "iu"
    if not (whole and labels.ndim == 1 and objects.shape == (len(labels), count, 4)):
        raise InputError(f"{path} is not a list for {task.name}: integer arrays x (N, {count}, 4) and y (N).")
    if not np.isin(labels, range(len(task.answers))).all():
        raise InputError(f"{path} has labels outside 0 to {len(task.answers) - 1}.")
    return objects, labels


def export(dataset: Dataset, split: str, root: Path) -> None:
    """Write a finite split under `root`, in the layout above. A list of other problems there is refused."""
    assert isinstance(dataset, ClevrArt)
    require_choice("split to export", split, _FOLDERS)
    folders = [root / _LAYOUTS[task.name].folder / _FOLDERS[split][0] for task in dataset.tasks]
    with exporting(dataset, folders) as indices:
        rows: dict[int, list[tuple[list[Sequence[int]], int]]] = {}
        for index in indices:
            problem = dataset.problem(index)
            written = rows.setdefault(problem.task, [])
            for k, panel in enumerate(problem.panels):
                write_image(folders[problem.task] / f"prob_{len(written)}" / f"CLEVR_{k}.png", panel)
            written.append((dataset.listing(index), problem.label))
        for i, written in rows.items():
            task = dataset.tasks[i]
            path = folders[i].parent / _LAYOUTS[task.name].list_name.format(listed_as(split))
            objects, labels = (np.array(column, np.int64) for column in zip(*written, strict=True))
            if path.exists():  # the test and out-of-distribution splits share a list
                before, answers = _read_list(path, task)
                common = min(len(labels), len(answers))
                if (before[:common] != objects[:common]).any() or (answers[:common] != labels[:common]).any():
                    shutil.rmtree(folders[i])  # or its images would be read with wrong labels
                    raise InputError(f"{path} lists other problems. Export to a new folder.")
                if common == len(labels):
                    continue
            np.savez(path, x=objects, y=labels)

"""CoPhy experiments on disk, in the official layout.

TASK/ID/ab/rgb.mp4, states.npy      likewise cd/
TASK/ID/COLORS.txt, confounders.npy, do_op.txt
Datasets/LIST_SPLIT.txt             the ids of a split

In the download, balls and towers lie in TASK/4/ID, where 4 is the number of objects.
"""

import os
import re
from collections import Counter
from pathlib import Path

import numpy as np

from gap_env.arrays import Array, Image
from gap_env.datasets.base import Dataset, Request, select_tasks
from gap_env.datasets.cophy.base import TASKS, Counterfactuals, Record
from gap_env.datasets.cophy.scenarios import COLOURS, POSITION, SCENARIOS, Scenario
from gap_env.datasets.cophy.video import read_frames, write_video
from gap_env.datasets.images import read_bytes
from gap_env.datasets.stored import exporting, in_turns, stored_size, task_folders
from gap_env.errors import InputError

_LISTS = "Datasets"
_WANTED = (
    f"CoPhy experiments. Expected TASK/[4/]ID/ab/rgb.mp4, where TASK contains one of: {', '.join(SCENARIOS)}"
)


class Files(Counterfactuals):
    """A CoPhy split read from the videos and states under `root`. Tasks take turns."""

    def __init__(self, root: Path, request: Request) -> None:
        # Absolute, since the lists of the splits are looked for above it.
        folders = task_folders(Path(os.path.normpath(root.absolute())), _task_of, _WANTED)
        try:
            self.tasks = select_tasks(request.task, [task for task in TASKS if task.name in folders], {})
        except InputError as error:
            raise InputError(f"In {root}, {error}") from None
        self._folders = in_turns(
            [_split(folders[task.name], SCENARIOS[task.name], request.split) for task in self.tasks]
        )
        self.size = stored_size(request.size, len(self._folders), "experiments", request.split, root)

    def record(self, index: int, whole: bool = False) -> Record:
        task, folder = self._folders[index]
        scenario = self.scenario(task)
        count, rows = len(scenario.solids), np.arange(scenario.frames) if whole else scenario.shown
        ab, cd = (
            _array(folder / run / "states.npy", scenario.frames, count, 13)[rows] for run in ("ab", "cd")
        )
        masses, colours = _array(folder / "confounders.npy", count), _colours(folder / "COLORS.txt", count)
        return Record(task, colours, masses, ab, cd if cd[0, -1].any() else cd[:, :-1])

    def videos(self, index: int, record: Record, whole: bool = False) -> tuple[Image, Image]:
        folder, scenario = self._folders[index][1], self.scenario(record.task)
        ab, cd = (range(scenario.frames),) * 2 if whole else (scenario.shown, [0])
        return read_frames(folder / "ab" / "rgb.mp4", ab), read_frames(folder / "cd" / "rgb.mp4", cd)


def export(dataset: Dataset, split: str, root: Path) -> None:
    """Write a finite split's whole videos and states under `root`, and a list of ids for each task."""
    assert isinstance(dataset, Counterfactuals)
    scenarios = [SCENARIOS[task.name] for task in dataset.tasks]
    lists = [root / _LISTS / f"{scenario.official}_{split}.txt" for scenario in scenarios]
    # Splits share a task's folder, so ids go on from those that it holds.
    firsts = [
        max(map(int, filter(str.isdecimal, _ids(root / each.official))), default=-1) + 1 for each in scenarios
    ]
    written: Counter[int] = Counter()
    with exporting(dataset, lists) as indices:
        for index in indices:
            record = dataset.record(index, whole=True)
            folder = root / scenarios[record.task].official / str(firsts[record.task] + written[record.task])
            _write(folder, record, dataset.videos(index, record, whole=True))
            written[record.task] += 1
        (root / _LISTS).mkdir(exist_ok=True)
        for task, count in written.items():
            lists[task].write_text("".join(f"{firsts[task] + k}\n" for k in range(count)), encoding="utf-8")


def _write(folder: Path, record: Record, videos: tuple[Image, Image]) -> None:
    for run, states, video in zip(("ab", "cd"), (record.ab, record.cd), videos, strict=True):
        (folder / run).mkdir(parents=True)
        absent = len(record.masses) - states.shape[1]
        np.save(folder / run / "states.npy", np.pad(states, ((0, 0), (0, absent), (0, 0))))
        write_video(folder / run / "rgb.mp4", video)
    names = [list(COLOURS)[colour] for colour in record.colours]
    np.save(folder / "confounders.npy", record.masses)
    (folder / "COLORS.txt").write_text(str(names), encoding="utf-8")
    (folder / "do_op.txt").write_text(_intervention(record.ab[0], record.cd[0], names), encoding="utf-8")


def _intervention(a: Array, c: Array, names: list[str]) -> str:
    if len(c) < len(a):
        return f"Remove the {names[-1]} object"
    thing, entry = np.argwhere(a != c)[-1]
    if entry >= POSITION.stop:
        return f"Turn the {names[thing]} object"
    return f"Move the {names[thing]} object by {(c - a)[thing, entry]:.3g} in the {'xyz'[entry]} direction"


def _task_of(folder: Path) -> str | None:
    """Return the task that a folder holds, if any, by a word in its own name or in its parent's."""
    for name, scenario in SCENARIOS.items():
        titled = folder.parent if folder.name == str(len(scenario.solids)) else folder
        if name in titled.name.lower() and _ids(_experiments(folder, scenario)):
            return name
    return None


def _experiments(folder: Path, scenario: Scenario) -> Path:
    """The folder that holds a task's experiments."""
    counted = folder / str(len(scenario.solids))
    return counted if _ids(counted) else folder


def _ids(folder: Path) -> list[str]:
    """The names of a folder's experiments, with numbers in rising order."""
    children = [child for child in folder.glob("[!._]*/") if child.name != _LISTS]
    if not any((child / "ab").is_dir() for child in children):
        return []
    return sorted((child.name for child in children), key=lambda name: (len(name), name))


def _split(folder: Path, scenario: Scenario, split: str) -> list[Path]:
    folder = _experiments(folder, scenario)
    ids = held = _ids(folder)
    if split != "all":
        name = f"{scenario.official}_{split}.txt"
        places = [above / inside / name for above in (folder, *folder.parents[:4]) for inside in (_LISTS, "")]
        path = next((place for place in places if place.is_file()), None)
        if path is None:
            raise InputError(
                f"The {split} split of {folder} needs the list {_LISTS}/{name} beside that folder. "
                "The split 'all' needs none."
            )
        ids = _text(path).split()
        if (missing := sorted(set(ids) - set(held))) or not ids:
            raise InputError(
                f"{folder} lacks {len(missing)} of the {len(ids)} experiments that {path} lists. "
                "The split 'all' reads those that it has."
            )
    return [folder / each for each in ids]


def _text(path: Path) -> str:
    return read_bytes(path).decode("utf-8-sig", "replace")


def _colours(path: Path, count: int) -> list[int]:
    names = re.findall("[a-z]+", _text(path).lower())
    if not len(set(names) & set(COLOURS)) == len(names) == count:
        raise InputError(f"{path} must name {count} different colours from: {', '.join(COLOURS)}.")
    return [list(COLOURS).index(name) for name in names]


def _array(path: Path, *shape: int) -> Array:
    try:
        array = np.asarray(np.load(path, allow_pickle=False))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, EOFError) as error:
        raise InputError(f"Cannot read {path}: it is damaged, or not a plain array.") from error
    if array.shape != shape or array.dtype.kind not in "fiu" or not np.isfinite(array).all():
        raise InputError(f"{path} must hold finite numbers of shape {shape}. Its shape is {array.shape}.")
    return array

"""What the levels of folders mean: which are splits, which are classes, and which only wrap the others."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from gap_env.datasets.folder.choices import Choices
from gap_env.datasets.folder.names import (
    UNASSIGNED,
    folded,
    listed,
    split_mentioned,
    split_named,
    told_apart,
    words,
)
from gap_env.errors import InputError

_WRAPPERS = ("", "all", "photos", "pictures", "unlabeled", "unlabelled", "unknown", "png", "jpg", "jpeg")
"""Names that say nothing of the images in a folder, once fillers such as "images" are taken out."""
_MOST_BESIDE = 2
"""Other folders beside ones that only mention splits. Among more, `bullet_train` is a class."""


class Place(NamedTuple):
    """What the path of a folder of images says."""

    split: int
    split_folder: str
    names: tuple[str, ...]
    """The folders on the way that could be classes."""
    beside: str
    """A split's folder beside which it lies, if it is in none."""


def places(folders: Collection[str], splits: bool, tabled: bool = False) -> dict[str, Place]:
    """The place of each folder of images. With `tabled`, a table has the labels, so no name is a class."""
    children: dict[str, set[str]] = defaultdict(set)
    for folder in filter(None, folders):
        parts = folder.split("/")
        for depth, part in enumerate(parts):
            children["/".join(parts[:depth])].add(part)
    named = {
        parent: told_apart(_split_folders(parent, children, tabled)) if splits else {} for parent in children
    }
    found = {}
    for folder in folders:
        split, split_folder, names, beside, parent = UNASSIGNED, "", [], "", ""
        for part in filter(None, folder.split("/")):
            alone = len(children[parent]) == 1 and parent not in folders
            if split == UNASSIGNED and part in named[parent]:
                split, split_folder = named[parent][part], part
            elif (
                not (alone and ("".join(words(part)) in _WRAPPERS or part == parent.rpartition("/")[2]))
                or part.isdecimal()
            ):
                names.append(part)
            if split == UNASSIGNED and named[parent]:
                beside = beside or min(named[parent])
            parent = f"{parent}/{part}".lstrip("/")
        found[folder] = Place(split, split_folder, tuple(names), beside if split == UNASSIGNED else "")
    return found


def _split_folders(parent: str, children: Mapping[str, set[str]], tabled: bool) -> dict[str, int]:
    """Those of a folder's children that are splits. A train or a test is a thing to photograph too."""
    names = children[parent]
    plain = {name: split_named(name) for name in names if split_named(name) != UNASSIGNED}
    mentioned = {name: split_mentioned(name) for name in names if split_mentioned(name) != UNASSIGNED}
    if len(set(mentioned.values())) > 1 and len(names) - len(mentioned) <= _MOST_BESIDE:
        return mentioned
    nested = any(f"{parent}/{name}".lstrip("/") in children for name in plain)
    return plain if tabled or nested or len(plain) == len(names) or len(set(plain.values())) > 1 else {}


def class_folders(
    root: Path, names: Mapping[str, tuple[str, ...]], counts: Counter[str], choices: Choices
) -> dict[str, str]:
    """The class of each folder, from the `names` on its path. `counts` says how many images each holds."""
    while all(len(path) > 1 for path in names.values()) and len({path[0] for path in names.values()}) == 1:
        names = {folder: path[1:] for folder, path in names.items()}
    level = _class_level(root, names, counts, choices)
    spellings: dict[tuple[str, str], str] = {}
    for folder, path in names.items():
        if len(path) <= level:
            raise InputError(f"{root / folder} has images, but no folder at --class-level {level + 1}.")
        name = path[level]
        above = f"/{folder}/".partition(f"/{name}/")[0]
        if (other := spellings.setdefault((above, folded(name)), name)) != name:
            raise InputError(
                f"{root / above[1:] / name} and {other} would be one class, since letter case is ignored. "
                "Merge them, or rename one."
            )
    return {folder: path[level] for folder, path in names.items()}


def _class_level(
    root: Path, names: Mapping[str, tuple[str, ...]], counts: Counter[str], choices: Choices
) -> int:
    """From 0. The first level, unless the same names come again and again at a deeper one."""
    if "class_level" in choices.given:
        return int(choices.given["class_level"]) - 1
    paths, depth = set(names.values()), max(map(len, names.values()))
    classes = set() if choices.classes is None else {folded(str(name)) for name in choices.classes}
    fitting = [k for k in range(min(map(len, paths))) if {folded(path[k]) for path in paths} <= classes]
    if len(fitting) == 1:
        return fitting[0]
    if choices.get("class_level") and choices.get("class_level") - 1 in fitting:
        return int(choices.get("class_level")) - 1
    rivals = [
        level
        for level in range(1, depth)
        if _recurs(paths, level)
        and 2 * sum(counts[folder] for folder, path in names.items() if len(path) > level)
        > sum(map(counts.__getitem__, names))
    ]
    if rivals:
        offers = (f"--class-level {k + 1} for {listed(sorted(_at(paths, k)), 4)}" for k in (0, *rivals))
        raise InputError(
            f"The folders of {root} could be the classes at more than one level. Add {'; or '.join(offers)}."
        )
    return 0


def _at(paths: Iterable[tuple[str, ...]], level: int) -> set[str]:
    return {path[level] for path in paths if len(path) > level}


def _recurs(paths: set[tuple[str, ...]], level: int) -> bool:
    """Whether a level has several names, of which one lies in more than one folder."""
    homes = {(path[:level], folded(path[level])) for path in paths if len(path) > level}
    return 1 < len({name for _, name in homes}) < len(homes)

"""Finds and lists the sets in a folder, in any of the three layouts that users have.

NAME_SPLIT.tfrecords                                   Puebla and Bowers, 2022
NAME_SPLIT/PREFIX_L_I.png                              GAP, and `gap-env generate`
SHORT_sd/SPLIT/I.png, listed in an annotations file    Puebla and Bowers, later work
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gap_env.datasets.images import SUFFIXES
from gap_env.datasets.sheets import read_rows
from gap_env.datasets.stored import require_one_format
from gap_env.datasets.svrt_ood.catalogue import SETS
from gap_env.errors import InputError

ORIGINAL = "original"
"""The name of SVRT task 1 in these layouts."""
EXPECTED = "NAME_test/PREFIX_L_I.png, NAME_test.tfrecords or NAME_sd/NAME_sd_test_annotations.csv"

_NAMES = {name: name for name in (*SETS, ORIGINAL)} | {
    "wider": "wider_line",
    "random": "random_color",
    "slines": "straight_lines",
    "csquares": "connected_squares",
    "ccircles": "connected_circles",
    "svrt1": ORIGINAL,
}
_NAME, _SPLIT = f"(?P<name>{'|'.join(_NAMES)})", "(?P<split>train|val|test)"
_PLAIN = re.compile(rf"{_NAME}_{_SPLIT}(?:\.tfrecords)?")
_ANNOTATIONS = re.compile(rf"{_NAME}_sd/(?:\w+_sd_)?{_SPLIT}_annotations\.csv")
_IMAGE = re.compile(r"[^_]*_(?P<label>[01])_(?P<number>\d+)\.\w+")
_DEPTH = 4  # from the root of the GAP authors' repository to their sets


class Sample(NamedTuple):
    """One labelled image of a stored set, not yet decoded."""

    number: int
    label: int
    origin: str
    """A path, or a record's place."""
    encoded: bytes | None = None
    """The image, if `origin` is not a file of its own."""


def find_sets(root: Path) -> dict[tuple[str, str], Path]:
    """The folder or file of each (name, split), at the nearest level that has it. `root` may be one."""
    if not root.exists():
        raise InputError(f"The data folder {root} does not exist.")
    found: dict[tuple[str, str], Path] = {}
    level = [Path(os.path.normpath(root.absolute()))]
    for _ in range(_DEPTH + 1):
        here: dict[tuple[str, str], Path] = {}
        below: list[Path] = []
        for path in sorted(level):
            match = _PLAIN.fullmatch(path.name) or _ANNOTATIONS.fullmatch(f"{path.parent.name}/{path.name}")
            if match is None:
                below += _children(path)
                continue
            key = _NAMES[match["name"]], match["split"]
            # Side by side, a folder sorts before the TFRecord file that it was converted from.
            if key not in found and here.setdefault(key, path).parent != path.parent:
                raise InputError(f"Both {here[key]} and {path} hold {key[0]}. Pass a folder with just one.")
        found |= here
        level = below
    return found


def list_samples(path: Path, split: str) -> list[Sample]:
    """The contents of a set that `find_sets` found."""
    if path.suffix == ".tfrecords":
        samples = list(_in_records(path))
    else:
        samples = list(_in_annotations(path, split) if path.suffix == ".csv" else _in_folder(path))
    if not samples:
        raise InputError(f"{path} holds no images.")
    return samples


def _visible(folder: Path) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if not name.startswith((".", "__"))]  # noqa: PTH208
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}.") from error


def _children(path: Path) -> list[Path]:
    if not (path.is_dir() and os.access(path, os.R_OK | os.X_OK)):
        return []
    return [path / name for name in _visible(path) if not name.lower().endswith(SUFFIXES)]


def _in_folder(folder: Path) -> Iterator[Sample]:
    names = [name for name in _visible(folder) if name.lower().endswith(SUFFIXES)]
    require_one_format(folder, names)
    for name in names:
        if match := _IMAGE.fullmatch(name):
            yield Sample(int(match["number"]), int(match["label"]), f"{folder}{os.sep}{name}")
        else:
            raise InputError(f"Cannot tell the label of {folder / name}. Expected PREFIX_L_I.png, L 0 or 1.")


def _in_records(path: Path) -> Iterator[Sample]:
    from gap_env.datasets.svrt_ood.records import read_examples  # TensorBoard is slow to import

    for number, (label, encoded) in enumerate(read_examples(path)):
        yield Sample(number, label, f"{path}, record {number}", encoded)


def _in_annotations(path: Path, split: str) -> Iterator[Sample]:
    table = read_rows(path)
    columns = [name.lower() for row in table[:1] for name in row.cells]
    if not {"id", "sd_label"} <= set(columns):
        raise InputError(f"{path} needs the columns ID and sd_label.")
    rows = [(line, dict(zip(columns, cells, strict=True))) for line, cells in table[1:]]
    folder = path.parent / split
    present = set(_visible(folder))
    for number, (line, row) in enumerate(rows):
        name, different = row["id"], row["sd_label"].removesuffix(".0")
        if different not in ("0", "1"):
            raise InputError(f"Line {line} of {path} has the label {different!r}, not 0 or 1.")
        if name not in present:
            raise InputError(f"Line {line} of {path} names {name!r}, which is not in {folder}.")
        yield Sample(number, 1 - int(different), f"{folder}{os.sep}{name}")

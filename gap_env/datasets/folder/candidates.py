"""Which of a folder's other files may hold labels or splits, and so must be read or refused."""

import re
from pathlib import PurePosixPath

from gap_env.datasets.folder.names import UNASSIGNED, split_mentioned, words
from gap_env.datasets.folder.walk import Tree, folder_of
from gap_env.datasets.images import SUFFIXES, read_bytes
from gap_env.datasets.sheets import SHEETS

IMAGE_NAME = re.compile(f"({'|'.join(map(re.escape, SUFFIXES))})\\b", re.IGNORECASE)
_TEXT = (".txt", ".json", ".yaml", ".yml", ".xml", ".lst", ".list", ".dat")
"""Formats that hold much besides tables, so their content decides."""
_TABLES = (
    *SHEETS,
    ".xlsx",
    ".xls",
    ".ods",
    ".parquet",
    ".feather",
    ".arrow",
    ".csv.gz",
    ".tsv.gz",
    ".jsonl.gz",
)
_ARRAYS = (".mat", ".npy", ".npz", ".pkl", ".h5")
"""Formats that hold much besides tables and are not opened, so their names decide."""
_TITLES = {"label", "labels", "metadata", "annotation", "annotations", "split", "splits", "partition"}
_NOTICES = re.compile(r"(?:licen[cs]e|readme|credit|attribution|(?:check|md5|sha\d+)sum)s?")


def table_files(tree: Tree) -> list[str]:
    """The names of the files that may be tables of labels or splits."""
    names = [name for name in tree.others if not _is_notice(_stem(name).lower())]
    texts = [name for name in names if name.lower().endswith(_TEXT)]
    stems = {_stem(image) for image in tree.images} if texts else set()
    homes = set(map(folder_of, tree.images)) if texts else set()

    def counts(name: str) -> bool:
        if not name.lower().endswith(_TEXT):
            return name.lower().endswith(_TABLES) or (name.lower().endswith(_ARRAYS) and is_titled(name))
        if _stem(name) in stems and not _stem(name).isalpha():  # one image's own notes
            return False
        if is_titled(name):
            return _images_named(_text(tree, name), stems) > 0
        start = f"{folder_of(name)}/"
        if start != "/" and sum(f"{home}/".startswith(start) for home in homes) == 1:  # one class's notes
            return False
        return _images_named(_text(tree, name), stems) > max(len(tree.images) / 10, 2)

    return list(filter(counts, names))


def is_titled(name: str) -> bool:
    """Whether a file's name says that it holds labels or a split."""
    stem = PurePosixPath(name).stem
    titles = set(re.findall("[a-z]+", stem.lower())) | set(words(stem))
    return bool(titles & _TITLES) or split_mentioned(stem) != UNASSIGNED


def _is_notice(stem: str) -> bool:
    """Whether a file of this name lists images for another purpose."""
    return "submission" in stem or bool(_NOTICES.fullmatch(stem))


def _images_named(text: str, stems: set[str]) -> int:
    """By their suffixes or, in a list without those, by the names with which its lines begin."""
    firsts = re.findall(r"^(?:\S*/)?([^\s,;/]+)", text, re.MULTILINE)
    # A list of classes, such as 0 and 1, may name a few files by chance.
    bare = sum(first in stems for first in firsts) if "/" in text or len(firsts) > len(stems) / 2 else 0
    return len(IMAGE_NAME.findall(text)) or bare


def _text(tree: Tree, name: str) -> str:
    """Enough of a file, in any encoding, to find the names of images in."""
    return read_bytes(tree.root / name).replace(b"\0", b"").decode("latin-1")


def _stem(name: str) -> str:
    return name.rpartition("/")[2].rpartition(".")[0]

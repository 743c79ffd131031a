"""Finding the images and tables in a folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from gap_env.datasets.images import SUFFIXES
from gap_env.errors import InputError

_LITTER = (".", "__MACOSX", "@eaDir", "~$", "Thumbs.db", "desktop.ini")
_UNREAD = (".heic", ".heif", ".avif", ".jxl", ".jp2", ".dcm", ".tga", ".exr", ".dng", ".cr2", ".nef")
"""Images all the same, which must not be passed over in silence."""


@dataclass
class Tree:
    """The files at any depth below `root`, in order of name, relative to it and with forward slashes."""

    root: Path
    images: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, root: Path) -> "Tree":
        """List the files below `root`, following links and skipping hidden and system files."""
        tree = cls(root)
        tree._add("", ())
        return tree

    def below(self, folder: str) -> "Tree":
        """The part that lies in one of its folders."""
        start = f"{folder}/"
        images, others = (
            [name[len(start) :] for name in names if name.startswith(start)]
            for names in (self.images, self.others)
        )
        return Tree(self.root / folder, images, others)

    def _add(self, start: str, above: tuple[Path, ...]) -> None:
        folder = self.root / start
        if (real := folder.resolve()) in above:
            return
        try:
            names = sorted(name for name in os.listdir(folder) if not name.startswith(_LITTER))  # noqa: PTH208
        except OSError as error:
            raise InputError(f"Cannot read {folder}: {error.strerror}.") from error
        for name in names:
            if name.lower().endswith(SUFFIXES):
                self.images.append(start + name)
            elif (folder / name).is_dir():
                self._add(f"{start}{name}/", (*above, real))
            elif name.lower().endswith(_UNREAD):
                raise InputError(f"Cannot read the format of {folder / name}. Save it as PNG or JPEG.")
            else:
                self.others.append(start + name)


def folder_of(name: str) -> str:
    """The folder of one of a tree's files, or "" for its root."""
    return name.rpartition("/")[0]

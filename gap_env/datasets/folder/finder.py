"""Which image a table's cell names."""

from collections.abc import Iterable
from posixpath import normpath

from gap_env.datasets.folder.names import class_name, folded


class Finder:
    """Finds a file by its path or the end of it, in any letter case, with or without its suffix."""

    def __init__(self, files: Iterable[str]) -> None:
        self._by_name: dict[str, list[str]] = {}
        self._files = set(files)
        for file in sorted(self._files):
            name = folded(file.rpartition("/")[2])
            for key in (name, name.rpartition(".")[0]):
                self._by_name.setdefault(key, []).append(file)

    def __call__(self, cell: str) -> list[str]:
        """The best matches, which should be one."""
        if (written := normpath(cell.replace("\\", "/"))) in self._files:
            return [written]
        folder, _, name = f"/{folded(written)}".rpartition("/")
        files = self._by_name.get(name) or self._by_name.get(class_name(name), [])
        homes = {file: f"/{folded(file)}".rpartition("/")[0] for file in files}
        # A path may leave out the first folders, or begin with those of the computer that wrote it.
        inside = [file for file in files if folder.endswith(homes[file])]
        deepest = [file for file in inside if homes[file] == max((homes[f] for f in inside), key=len)]
        return deepest or [file for file in files if homes[file].endswith(folder)]

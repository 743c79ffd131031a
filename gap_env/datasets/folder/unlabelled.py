"""New image files, made to look like those that a reasoner was trained on."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from gap_env.arrays import Image
from gap_env.datasets.appearance import Appearance
from gap_env.datasets.base import Dataset, Problem, Task
from gap_env.datasets.folder.walk import Tree
from gap_env.datasets.images import is_lossy, measure, read_planes
from gap_env.errors import InputError


class Unlabelled(Dataset):
    """A problem for each file, whose label means nothing."""

    def __init__(
        self, paths: Iterable[str | Path], task: Task, appearance: Appearance, question: str = ""
    ) -> None:
        self.files = [file for path in paths for file in _files(Path(path).expanduser())]
        if not self.files:
            raise InputError("Give an image, or a folder of images.")
        measures = np.array([measure(file) for file in self.files])
        sizes, brightest = appearance.sizes(measures[:, :2]), measures[:, 2].argmax()
        self._white = appearance.white_of(measures[brightest, 2], str(self.files[brightest]))
        height, width = sizes.max(0).tolist()
        self.tasks, self.size, self.shape = (task,), len(self.files), (1, appearance.channels, height, width)
        self.ragged, self.asks = appearance.side is None or bool(np.ptp(sizes, 0).any()), bool(question)
        self.inverted, self.settled = appearance.ground == "light", {"side": appearance.side}
        self._appearance, self._question = appearance, question

    def problem(self, index: int) -> Problem:
        file = self.files[index]
        image = self._appearance.apply(self.read_original(file), is_lossy(file))
        return Problem([image], 0, question=self._question)

    def read_original(self, file: Path) -> Image:
        """Return the pixels of `file` (channel, height, width), before any conversion for the reasoner."""
        return read_planes(file, self._white)


def _files(path: Path) -> list[Path]:
    files = [path / name for name in Tree.of(path).images] if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no images.")
    return files

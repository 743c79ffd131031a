"""What generated and stored CLEVR-ART splits have in common."""

from abc import abstractmethod
from collections.abc import Sequence

from gap_env.datasets.art.problems import most_panels
from gap_env.datasets.base import Dataset, Task
from gap_env.datasets.clevr_art.stage import SIDE

_GLIMPSES = {"rmts": 23, "id": 35}


class ClevrArt(Dataset):
    """The base of generated and stored CLEVR-ART splits, whose panels are RGB renders of whole scenes."""

    inverted = False
    objects = True
    separate = True

    def __init__(self, tasks: tuple[Task, ...]) -> None:
        self.tasks, self.shape = tasks, (most_panels(tasks), 3, SIDE, SIDE)
        self.glimpses = max(_GLIMPSES[task.name] for task in tasks)

    @abstractmethod
    def listing(self, index: int) -> list[Sequence[int]]:
        """The problem's row of an official list: the objects that all panels show, then the candidates."""

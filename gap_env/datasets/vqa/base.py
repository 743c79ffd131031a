"""What generated and stored questions share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from gap_env.arrays import Image
from gap_env.datasets.base import Dataset, Problem, Task
from gap_env.datasets.clevr_art.stage import SIDE
from gap_env.datasets.vqa.accuracy import Scorer
from gap_env.datasets.vqa.questions import ANSWERS

GENERATED = Task("VQA", "generated", ANSWERS)
PHOTOS = Task("VQA", "photos", ())
"""Its answers come from the training annotations."""


class Entry(NamedTuple):
    """A question with its annotation, in the release's terms."""

    question_id: int
    image_id: int
    question: str
    answers: Sequence[str]
    """One from each person who was asked."""
    question_type: str
    answer_type: str


class Vqa(Dataset):
    """The base of VQA splits: one image and a question, with each answer's VQA accuracy as the target."""

    asks = True
    inverted = False
    objects = True
    shape = (1, 3, SIDE, SIDE)
    glimpses = 8

    def __init__(self, task: Task) -> None:
        self.tasks, self._scorer = (task,), Scorer(task.answers)

    @abstractmethod
    def entry(self, index: int) -> Entry:
        """Return the question and human answers of problem `index`, without the cost of making its image."""

    @abstractmethod
    def image(self, index: int) -> Image:
        """Make or read the image of problem `index`, as uint8 RGB (3, height, width)."""

    def problem(self, index: int) -> Problem:
        entry = self.entry(index)
        target = self._scorer(entry.answers)
        # A vocabulary ends in a stand-in for all the answers that it lacks.
        label = int(target.argmax()) if target.any() else len(target) - 1
        return Problem([self.image(index)], label, question=entry.question, target=target)

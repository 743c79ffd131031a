"""Problems, tasks and datasets: one type of each serves every benchmark."""

import hashlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

from gap_env.arrays import Floats, Image
from gap_env.errors import InputError

TaskChoice = int | str | Sequence[int | str] | None
Ink = Literal["black", "coloured"] | None
MOST_PROBLEMS = 10_000_000
"""The largest `size` that can be asked for."""


class Role(IntEnum):
    """The part that a panel plays in its problem."""

    CONTEXT = 0
    """Given, in an order that matters."""
    CANDIDATE = 1
    """To be judged: one of the choices, or a query."""
    EXAMPLE = 2
    COUNTEREXAMPLE = 3
    """Of a concept, in no order."""


@dataclass(frozen=True)
class Task:
    """What is asked of a problem: one of a fixed set of answers, or numbers.

    Args:
        dataset: The dataset's name, as in GAP-NAME-v0.
        name: The task's own, in lower case.
        answers: What each label means. Numbers have none.
        kind: A "class"; a "choice", whose answer k is the k-th candidate panel; or "numbers", which don't
            mix with other kinds in a dataset.
        caveat: A known flaw, which reports repeat.
        columns: If the context panels and then a candidate fill a matrix row by row, its width.
        numbers: How many numbers make an answer.
        tolerance: The root mean squared error at which they score 1/e.
        tracks: If the numbers are the locations (track, time, 2) of moving objects, how many objects.
    """

    dataset: str
    name: str
    answers: tuple[str, ...]
    kind: Literal["class", "choice", "numbers"] = "class"
    caveat: str = ""
    columns: int = 0
    numbers: int = 0
    tolerance: float = 1.0
    tracks: int = 0

    def __post_init__(self) -> None:
        given: object = self.answers
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise InputError(f"answers of the task {self.key} must be a tuple of strings, not {given!r:.80}.")
        object.__setattr__(self, "answers", tuple(self.answers))

    @property
    def outputs(self) -> int:
        """How many probabilities or numbers a reasoner gives."""
        return self.numbers or len(self.answers)

    @property
    def key(self) -> str:
        """DATASET/NAME, by which runs know the task."""
        return f"{self.dataset}/{self.name}"


@dataclass(frozen=True)
class Problem:
    """One question to answer by looking.

    Args:
        panels: Its images, each uint8 (channel, height, width).
        label: The right answer, as an index into the task's answers.
        task: An index into the dataset's tasks.
        roles: One for each panel. By default all are context.
        question: In words, if the dataset `asks`.
        target: The numbers to predict, NaN where the problem has none; or the score that each answer earns.
            By default the label scores 1, and other answers 0.
    """

    panels: Sequence[Image]
    label: int
    task: int = 0
    roles: Sequence[Role] | None = None
    question: str = ""
    target: Floats | None = None


class Dataset(ABC):
    """One split of one or more tasks. A subclass has `tasks`, `size`, `shape` and `problem`."""

    tasks: tuple[Task, ...]
    size: int | None
    """The number of problems; `None` is endless."""
    shape: tuple[int, int, int, int]
    """The most panels, the channels, and the greatest height and width."""
    ragged: bool = False
    """Whether panels differ in size."""
    flippable: bool = False
    """Whether mirroring the panels keeps the label."""
    asks: bool = False
    """Whether problems come with a question."""
    separate: bool = False
    """Whether each candidate panel shows the whole problem, so that panels need not be compared."""
    objects: bool | None = None
    """Whether panels show separate objects on a simple ground, unlike photos. See `shows_objects`."""
    glimpses: int = 15
    """How many a panel usually gets: for a benchmark, its paper's budget."""
    settled: Mapping[str, Any] = MappingProxyType({})
    """Options that were decided from the data. A run records them, and new data is read with them."""
    ink: Ink = None
    """What images are drawn with, if all have a blank ground. Files are then cleaned to match."""
    stored: bool = False
    """Whether the problems are a user's files or arrays, which may change between commands."""
    disjoint_splits: bool = False
    """Whether a built-in generator made the problems, so that no other split has them."""
    collection: str | None = None
    """If the test split was made and not given, a checksum of each task's files and their division."""
    summary: Sequence[str] = ()
    """Lines that tell the user how their files were understood."""
    left_out: int = 0
    """How many problems were taken out of the split, because a run had seen them in training."""
    load_training_split: Callable[[], "Dataset"] | None = None
    """Loads the training problems of the same tasks and options. `load_dataset` sets it."""

    @cached_property
    def inverted(self) -> bool:
        """Whether panels are negatives of what a person sees, as drawings are.

        Unless a subclass sets it, it is inferred from the first problems, and so is an unset `objects`. Only
        drawings on a dark background count as negatives.
        """
        from gap_env.datasets.inference import infer_appearance  # imports this module

        inverted, objects = infer_appearance(self)
        if self.objects is None:
            self.objects = objects
        return inverted

    @property
    def shows_objects(self) -> bool:
        """The value of `objects`. Where that is neither set nor inferred, whether panels are `inverted`."""
        return (self.objects is None and self.inverted) or bool(self.objects)

    @abstractmethod
    def problem(self, index: int) -> Problem:
        """Make or read one problem.

        Args:
            index: From 0, and below `size`.

        Returns:
            The same problem for the same index, always.
        """

    def origin(self, index: int) -> str:
        """Say where a problem comes from, for messages and tables.

        Args:
            index: The problem's.

        Returns:
            Its file, if it has one.
        """
        return f"Problem {index}"

    def all_origins(self) -> list[str]:
        """List the files that a scanpath table may name.

        Returns:
            The `origin` of every problem, with those of the other splits if they are known. It is empty
            where problems are not files.
        """
        if self.size is None or self.origin(0) == Dataset.origin(self, 0):
            return []
        return [self.origin(index) for index in range(self.size)]

    def original_size(self, index: int) -> tuple[int, int] | None:
        """Give the size of a problem's image before it was scaled, which recorded gaze refers to.

        Args:
            index: The problem's.

        Returns:
            The height and width, or `None` if panels are never scaled.
        """
        return None

    def lossy(self, index: int) -> bool:
        """Say whether a problem may be an inexact copy of another.

        Args:
            index: The problem's.

        Returns:
            Whether compression or scaling may have changed its pixels a little.
        """
        return False

    def read_as(self, options: Mapping[str, Any]) -> "Dataset":
        """Prepare the same problems as another run's were.

        Args:
            options: That run's `settled` options.

        Returns:
            A dataset of the same problems: this one, if the options change nothing.
        """
        return self


class View(Dataset):
    """A base for datasets that show another one's problems, and share its settings."""

    def __init__(self, source: Dataset) -> None:
        self.source = source
        self.inverted = source.inverted  # first, since it may infer `objects`
        for name in Dataset.__annotations__:
            setattr(self, name, getattr(source, name))
        self.settled = dict(source.settled)  # the default, a mappingproxy, cannot be pickled

    def origin(self, index: int) -> str:
        return self.source.origin(index)

    def all_origins(self) -> list[str]:
        return self.source.all_origins()


@dataclass(frozen=True)
class Request:
    """The arguments that every dataset's `load` function is given.

    Args:
        task: As the user wrote it. `select_tasks` reads it.
        split: "train", "val", "test" or a name of the dataset's own. Splits must not overlap.
        data: The user's folder, if they gave one.
        size: The number of problems wanted, if they said. A longer split is cut to it.
        seed: The data seed, which picks the problems.
        trained_on: The `collection` of the run that is to be scored, or "" if it had none, where that run
            knows its images.
    """

    task: TaskChoice
    split: str
    data: Path | None
    size: int | None
    seed: int
    trained_on: str | None = None

    def split_of(self, collection: str | None) -> str:
        """Choose the split to load. A test split is not made again from files that a run was not trained on.

        Args:
            collection: That of the files at hand, if their test split is made and not given.

        Returns:
            `split`, or "all", from which `make_setting` then takes the problems that the run has seen.
        """
        if self.split != "test" or collection is None or self.trained_on is None:
            return self.split
        return "test" if set(collection.split()) <= set(self.trained_on.split()) else "all"


@dataclass(frozen=True)
class Source:
    """A dataset's `load` function, with what else it can offer. `register_dataset` takes either.

    Args:
        tasks: All that it has, for `gap-env list`.
        load: A function from a `Request` to a `Dataset`. Its other parameters are the dataset's options.
        export: Writes a finite split, under its name, into a folder. By default a folder for each class.
        reads_problems: Whether `data` holds problems, and not only material from which they are generated.
    """

    tasks: tuple[Task, ...]
    load: Callable[..., Dataset]
    export: Callable[[Dataset, str, Path], None] | None = None
    reads_problems: bool = True

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        """The arguments that only this dataset takes."""
        if not (parameters := inspect.signature(self.load).parameters):
            raise InputError(f"The loader {self.load!r:.80} must take a Request as its first parameter.")
        _, *own = parameters.values()
        return {
            each.name: each for each in own if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        }


def stable_seed(*parts: int | str) -> int:
    """Hash some values into a seed that is the same in every process and on every platform.

    Args:
        *parts: What the seed should depend on, such as a task's key, a split and an index.

    Returns:
        A whole number from 0 to 2⁶⁴ − 1.
    """
    return int.from_bytes(hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=8).digest())


def balanced_label(position: int, *stream: int | str) -> int:
    """Choose a binary label, so that problems 2 n and 2 n + 1 have one of each, in a pseudo-random order.

    Args:
        position: The problem's number within its stream.
        *stream: What tells this stream from others, such as a task's key, a split and a seed.

    Returns:
        0 or 1.
    """
    return (int(position) + stable_seed("order", position // 2, *stream)) % 2


def select_tasks(
    choice: TaskChoice, tasks: Sequence[Task], families: Mapping[str, Sequence[int | str]]
) -> tuple[Task, ...]:
    """Find the tasks that a user's `task` argument names. An unknown name raises `InputError`.

    Args:
        choice: A task, a family, "all", or several in a list or with commas. `None` is the first task.
        tasks: All that the dataset has.
        families: The names of the tasks in each named group.

    Returns:
        The tasks in the order that they were named, without repeats.
    """
    if choice is None:
        return (tasks[0],)
    by_name = {task.name: task for task in tasks}
    groups = {**families, "all": list(by_name)}
    words = choice if isinstance(choice, list | tuple) else str(choice).split(",")
    names: list[str] = []
    for word in [str(word).strip().lower() for word in words] or [""]:
        word = str(int(word)) if word.isdecimal() else word
        if word not in by_name and word not in groups:
            known = ", ".join([*by_name, *groups])
            raise InputError(f"{tasks[0].dataset} has no task {word!r}. Choose from: {known}.")
        names += map(str, groups.get(word, [word]))
    return tuple(by_name[name] for name in dict.fromkeys(names))

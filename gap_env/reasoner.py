"""What a reasoner sees, and what the environment asks of it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from gap_env.arrays import Array, Bools, Floats, Ints
from gap_env.datasets import Task
from gap_env.datasets.seen import Seen
from gap_env.errors import InputError
from gap_env.memo import Memo
from gap_env.perception.sensors import Sensor
from gap_env.registry import LOADERS, environment_id
from gap_env.scores import output_count

SHIPPED = "shipped"
SHIPPED_FOR = tuple(
    map(
        environment_id,
        ("SVRT", "SVRT-OOD", "ART", "CLEVR-ART", "RAVEN", "CVR", "BongardLOGO", "VQA", "CoPhy"),
    )
)
"""The environments that the shipped reasoner answers. Any other can be made without importing torch."""
_SUM_TOLERANCE = 0.02
"""By how much probabilities may miss a sum of 1, which allows for half precision."""


@dataclass(frozen=True)
class DualSequence:
    """What was seen and where, for a batch of problems. Entries outside the mask are zero.

    Args:
        what: The glimpses, (batch, panel, glimpse, channel, height, width).
        where: Their locations, (batch, panel, glimpse, 2).
        mask: Which glimpses were taken, (batch, panel, glimpse).
        sizes: Each panel's height and width, (batch, panel, 2), which turn locations into pixels.
        roles: Each panel's `Role`, (batch, panel).
        task: Each problem's, as an index into `tasks`.
        question: Each problem's, or an empty string.
        tasks: The dataset's.
        memo: Where a reasoner may keep its work for the next step, if it is asked after every glimpse.
        fovea: The distance from each fixation beyond which the sensor read nothing, in pixels, or `None`.
    """

    what: Floats
    where: Floats
    mask: Bools
    sizes: Ints
    roles: Ints
    task: Ints
    question: Array
    tasks: tuple[Task, ...]
    memo: Memo | None = None
    fovea: float | None = None

    @property
    def arrays(self) -> dict[str, Any]:
        """The fields that have a row for each problem, by name."""
        return {name: values for name, values in vars(self).items() if name not in ("tasks", "memo", "fovea")}

    def __getitem__(self, rows: slice | Ints) -> "DualSequence":
        return replace(self, **{name: values[rows] for name, values in self.arrays.items()})


@runtime_checkable
class Reasoner(Protocol):
    """Answers from the dual sequence alone. Any object with `believe` is one."""

    def believe(self, sequence: DualSequence) -> Floats:
        """Answer a batch of problems.

        Args:
            sequence: What was seen of each, and where.

        Returns:
            The probability of each answer, (batch, answer), as wide as the task with the most answers.
            Where the answer is numbers, those numbers.
        """


@runtime_checkable
class TrainedReasoner(Reasoner, Protocol):
    """A reasoner that knows how it was trained. Its settings are the environment's defaults."""

    sensor: Sensor
    glimpses: int
    prefixes: bool
    """Whether it answers part-way through an episode."""
    agent: str
    saliency: str | None
    """The registered map that it was trained with, if not the dataset's usual one."""
    data_seed: int
    data_options: dict[str, Any]
    """Those that decide what was held out of its training and how its images were read, and a custom
    loader's."""
    channels: int
    seen: Seen | None
    """The user's problems that it was trained and validated on, if its run records any."""
    notices: tuple[str, ...]
    """What a report of its scores must add."""

    def to(self, device: str) -> "TrainedReasoner":
        """Move it to a device, in place."""

    def check(self, tasks: tuple[Task, ...], sensor: Sensor, glimpses: int, prefixes: bool) -> None:
        """Raise `InputError` unless it can answer these. With `prefixes`, it must answer part-way too."""


def load_reasoner(name: str | Path, env: str, device: str = "auto") -> TrainedReasoner:
    """A run folder's reasoner, or the one shipped for `env`. Torch is imported only now."""
    reasoner: TrainedReasoner = LOADERS["reasoner"](name, env, device)
    return reasoner


def beliefs_of(reasoner: Reasoner | None, sequence: DualSequence, indices: Ints | None = None) -> Floats:
    """Return the beliefs (problem, output) of `reasoner`. `indices` name the problems in error messages.

    Raises:
        InputError: If there is no reasoner, or its result is not finite numbers of the expected shape, or
            not probabilities where the answer is a class or a choice.
    """
    if reasoner is None:
        raise InputError(
            "There is no reasoner to answer. Train one with gap-env train, and pass it as reasoner."
        )
    result, method = reasoner.believe(sequence), f"{type(reasoner).__name__}.believe"
    try:
        beliefs = np.asarray(result, np.float32)
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{method} must return an array of numbers, not {result!r:.60}: {error}") from error
    expected = (len(sequence.task), output_count(sequence.tasks))
    if beliefs.shape != expected:
        raise InputError(f"{method} gave beliefs of shape {beliefs.shape}, not {expected}.")
    if sequence.tasks[0].kind == "numbers":
        valid, requirement = np.isfinite(beliefs).all(1), "finite numbers"
    else:
        valid = (beliefs.min(1) >= 0) & (abs(beliefs.sum(1) - 1) <= _SUM_TOLERANCE)
        requirement = "probabilities that sum to 1 (apply a softmax to logits)"
    if not valid.all():
        row = int(valid.argmin())
        problem = f"row {row} of its batch" if indices is None else f"problem {indices[row]}"
        raise InputError(
            f"{method} gave {beliefs[row]!s:.80} for {problem}. A belief is {requirement}, and none is NaN "
            "or infinite."
        )
    return beliefs

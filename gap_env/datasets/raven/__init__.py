"""RAVEN (Zhang et al., 2019), I-RAVEN and RAVEN-FAIR: complete a 3×3 matrix from eight candidates."""

from typing import Literal

from gap_env.datasets.base import Dataset, Request, Source, select_tasks
from gap_env.datasets.raven import files
from gap_env.datasets.raven.base import ALIASES, TASKS
from gap_env.datasets.raven.generated import Generated
from gap_env.errors import InputError


def _load(request: Request, candidates: Literal["i-raven", "raven", "raven-fair"] | None = None) -> Dataset:
    """Load RAVEN.

    Args:
        request: The task, split and size.
        candidates: How wrong candidates are made. Only the default, i-raven, is unbiased.
    """
    tasks = select_tasks(request.task, TASKS, ALIASES)
    if request.data is None:
        return Generated(tasks, request, "i-raven" if candidates is None else candidates)
    if candidates is not None:
        raise InputError("candidates is for generated puzzles. Files come with their own.")
    if request.task == "all":
        held = files.task_folders(request.data)
        tasks = tuple(task for task in tasks if task.name in held)
    return files.Files(request.data, tasks, request.split, request.size)


SOURCE = Source(TASKS, _load, files.export)

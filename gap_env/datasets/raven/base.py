"""What generated and stored RAVEN puzzles share."""

from gap_env.arrays import Image
from gap_env.datasets.base import Dataset, Problem, Role, Task
from gap_env.datasets.raven.configurations import CONFIGURATIONS, SIDE

CONTEXT = CANDIDATES = 8

_ANSWERS = tuple(f"candidate {k + 1}" for k in range(CANDIDATES))
_ROLES = (Role.CONTEXT,) * CONTEXT + (Role.CANDIDATE,) * CANDIDATES

TASKS = tuple(Task("RAVEN", name, _ANSWERS, "choice", columns=3) for name in CONFIGURATIONS)
ALIASES = {configuration.folder: [name] for name, configuration in CONFIGURATIONS.items()}


class Matrices(Dataset):
    """The base of generated and stored RAVEN splits: eight context panels, and then eight candidates."""

    shape = (CONTEXT + CANDIDATES, 1, SIDE, SIDE)
    glimpses = 9
    inverted = True


def make_problem(panels: Image, label: int, task: int) -> Problem:
    """Build a problem of task number `task` from inverted panels (16, height, width), the context first."""
    return Problem(list(panels[:, None]), label, task, _ROLES)

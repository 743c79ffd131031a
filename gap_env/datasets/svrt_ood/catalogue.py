"""The task, and the sets that make up each split."""

from gap_env.datasets.base import Dataset, Task
from gap_env.datasets.svrt_ood.generator import RULES

TASKS = (Task("SVRT-OOD", "1", ("different", "same")),)
SETS = tuple(RULES)
FAMILIAR_SPLITS = ("train", "val")
"""The splits that hold SVRT task 1."""
TEST_SPLITS = {"test": SETS} | {name: (name,) for name in SETS}
"""The sets that take turns in each."""


class SameDifferent(Dataset):
    """The base of every SVRT-OOD split: one RGB panel with two figures, labelled 1 if they are the same."""

    tasks = TASKS
    shape = (1, 3, 128, 128)
    ink = "coloured"
    inverted = True

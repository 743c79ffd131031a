"""CVR's tasks, and the names that choose them."""

from collections.abc import Sequence

from gap_env.datasets.base import Task, TaskChoice, select_tasks
from gap_env.datasets.cvr import compositions, elementary

PREFIX = "task_"
"""Of a rule's name in the official files."""
RULES = elementary.RULES | compositions.RULES


def make_task(name: str) -> Task:
    """Build the task of the rule `name`: a choice of the outlier among four panels."""
    return Task("CVR", name, ("first", "second", "third", "fourth"), kind="choice")


TASKS = tuple(map(make_task, RULES))


def choose(choice: TaskChoice, tasks: Sequence[Task]) -> tuple[Task, ...]:
    """Those of `tasks` that a `task` argument names, with or without the prefix."""
    if choice is not None:
        words = choice if isinstance(choice, list | tuple) else str(choice).split(",")
        choice = [str(word).strip().lower().removeprefix(PREFIX) for word in words]
    families = {
        "elementary": [task.name for task in tasks if task.name in elementary.RULES],
        "compositions": [task.name for task in tasks if task.name not in elementary.RULES],
    }
    return select_tasks(choice, tasks, {name: members for name, members in families.items() if members})

"""Validation of what a dataset declares, and of each problem that it returns."""

import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from gap_env.arrays import Floats
from gap_env.datasets.base import Dataset, Problem, Role, Task
from gap_env.errors import InputError, require_choice, require_count, require_positive

_ROLES = frozenset(Role)


def require_dataset(dataset: object) -> None:
    """Raise `InputError` unless `dataset` is a `Dataset` with valid `tasks`, `size` and `shape`."""
    if not isinstance(dataset, Dataset):
        raise InputError(f"Expected an environment id or a gap_env.Dataset, not {dataset!r:.80}.")
    name = type(dataset).__name__
    if missing := [attribute for attribute in ("tasks", "size", "shape") if not hasattr(dataset, attribute)]:
        raise InputError(f"The dataset {name} must set {' and '.join(missing)}.")
    tasks, shape = dataset.tasks, dataset.shape
    if not (isinstance(tasks, tuple | list) and {type(task) for task in tasks} == {Task}):
        raise InputError(f"{name}.tasks must be a tuple of Task, not {tasks!r:.80}.")
    for task in tasks:
        _check_task(task)
    _require_distinct(f"{name}.tasks", [task.key for task in tasks])
    if len({task.kind == "numbers" for task in tasks}) > 1:
        raise InputError(f"{name}.tasks mixes kind='numbers' with other kinds. Make two datasets.")
    if not (
        isinstance(shape, tuple | list)
        and len(shape) == 4
        and all(isinstance(length, Integral) and int(length) > 0 for length in shape)
    ):
        raise InputError(
            f"{name}.shape must be (panels, channels, height, width), as positive integers, not {shape!r}."
        )
    if dataset.size is not None:
        require_count(f"{name}.size", dataset.size)
    require_count(f"{name}.glimpses", dataset.glimpses)


def _check_task(task: Task) -> None:
    if not (isinstance(task.dataset, str) and isinstance(task.name, str)):
        raise InputError(
            f"A Task's dataset and name must be strings, not {task.dataset!r} and {task.name!r}."
        )
    require_choice(f"kind of the task {task.key}:", task.kind, ("class", "choice", "numbers"))
    if task.kind == "numbers":
        require_count(f"numbers of the task {task.key}", task.numbers)
        require_positive(f"tolerance of the task {task.key}", task.tolerance)
        return
    if task.numbers:
        raise InputError(f"The task {task.key} sets numbers={task.numbers!r}, which needs kind='numbers'.")
    if not task.answers or not all(isinstance(answer, str) for answer in task.answers):
        raise InputError(f"answers of the task {task.key} must be strings, not {task.answers!r:.80}.")
    _require_distinct(f"answers of the task {task.key}", task.answers)


def _require_distinct(description: str, names: Sequence[str]) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{description} must be distinct, but {name!r} occurs {count} times.")


def read_problem(dataset: Dataset, index: int) -> Problem:
    """Return `dataset.problem(index)`, validated, with an `int` label and task and a float32 target.

    Raises:
        InputError: If the problem contradicts what `dataset` declares. It names the problem and the value.
    """
    problem = dataset.problem(index)
    try:
        return _validate_problem(dataset, problem)
    except InputError as error:
        raise InputError(f"{dataset.origin(index)} of {dataset.tasks[0].dataset} {error}") from None


def _validate_problem(dataset: Dataset, problem: Problem) -> Problem:
    """Each error message is the predicate of a sentence, whose subject `read_problem` adds."""
    if not isinstance(problem, Problem):
        raise InputError(f"is a {type(problem).__name__}, not a gap_env.Problem(panels, label).")
    _check_panels(problem.panels, dataset.shape)
    task_index = _parse_index("task", problem.task, dataset.tasks, "its dataset's tasks")
    task, label, target = dataset.tasks[task_index], 0, problem.target
    if task.kind != "numbers":
        label = _parse_index("label", problem.label, task.answers, "its task's answers")
    if problem.roles is not None or task.kind == "choice":
        _check_roles(problem, task, label)
    if not isinstance(problem.question, str):
        raise InputError(f"has the question {problem.question!r:.60}, which is not a string.")
    if target is not None or task.kind == "numbers":
        target = _parse_target(target, task)
    if label is problem.label and task_index is problem.task and target is problem.target:
        return problem
    return replace(problem, label=label, task=task_index, target=target)


def _parse_index(field: str, value: Any, choices: Sequence[object], description: str) -> int:
    """Return `value` as an index into `choices`. It may be any integer scalar, such as a tensor's."""
    try:
        index = -1 if isinstance(value, bool) else operator.index(value)
    except TypeError:
        index = -1
    if not 0 <= index < len(choices):
        names = tuple(getattr(choice, "name", choice) for choice in choices)
        raise InputError(
            f"has the {field} {value!r:.60}. It must be an integer from 0 to {len(choices) - 1}: an index "
            f"into {description}, {names!r:.120}."
        )
    return index


def _check_panels(panels: Any, shape: tuple[int, int, int, int]) -> None:
    max_panels, channels, height, width = shape
    if not isinstance(panels, (list, tuple, np.ndarray, Sequence)):
        raise InputError(f"has a {type(panels).__name__} as its panels, which must be a list of arrays.")
    if not 0 < len(panels) <= max_panels:
        raise InputError(f"has {len(panels)} panels. Its dataset's shape {shape} allows 1 to {max_panels}.")
    for number, panel in enumerate(panels):
        if not isinstance(panel, np.ndarray):
            raise InputError(f"has a {type(panel).__name__} as panel {number}, not a NumPy array.")
        size = panel.shape
        if not (
            panel.dtype == np.uint8
            and len(size) == 3
            and size[0] == channels
            and 0 < size[1] <= height
            and 0 < size[2] <= width
        ):
            raise InputError(
                f"has {panel.dtype} {size} as panel {number}. Its dataset declares uint8 panels of "
                f"(channels, height, width) = {(channels, height, width)} at most."
            )


def _check_roles(problem: Problem, task: Task, label: int) -> None:
    roles = problem.roles
    try:
        valid = roles is None or (len(roles) == len(problem.panels) and _ROLES.issuperset(roles))
    except TypeError:
        valid = False
    if not valid:
        raise InputError(
            f"has the roles {roles!r:.80}. Each of its {len(problem.panels)} panel(s) needs one of: "
            f"{', '.join(f'Role.{role.name}' for role in Role)}."
        )
    if task.kind == "choice":
        candidate_count = 0 if roles is None else list(roles).count(Role.CANDIDATE)
        if not label < candidate_count <= len(task.answers):
            raise InputError(
                f"has the label {label} and {candidate_count} panel(s) with Role.CANDIDATE in its roles. "
                f"With kind='choice', each of the task's {len(task.answers)} answers is one such panel."
            )


def _parse_target(target: Any, task: Task) -> Floats:
    try:
        values = np.asarray(target, np.float32)
    except (TypeError, ValueError):
        values = np.empty(0, np.float32)
    if task.kind == "numbers":
        expected = "finite number(s), of which some but not all may be NaN"
        valid = np.isfinite(values).any() and not np.isinf(values).any()
    else:
        expected = "scores from 0 to 1, one for each answer"
        valid = values.size > 0 and values.min() >= 0 and values.max() <= 1
    if values.size != task.outputs or not valid:
        raise InputError(f"has the target {target!r:.80}. It must be {task.outputs} {expected}.")
    return values

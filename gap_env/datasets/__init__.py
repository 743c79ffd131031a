"""Datasets: the problems that environments show. Each registered one is the environment GAP-NAME-v0."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gap_env.datasets.base import MOST_PROBLEMS, Dataset, Problem, Request, Role, Source, Task, TaskChoice
from gap_env.datasets.seen import Subset
from gap_env.datasets.validation import require_dataset
from gap_env.errors import InputError, get_parameter_names, require_count, require_known
from gap_env.registry import DATASETS, HOW_TO_ADD, environment_id

__all__ = [
    "DATASETS",
    "Dataset",
    "Problem",
    "Request",
    "Role",
    "Source",
    "Task",
    "environment_id",
    "load_dataset",
]


def env_of(env: str | Dataset) -> str:
    """The environment id that a name or a dataset stands for."""
    if isinstance(env, str):
        return env.removeprefix("gap_env:")
    require_dataset(env)
    return environment_id(env.tasks[0].dataset)


def find_source(env: str) -> Source:
    """What is registered for an environment id."""
    names = {environment_id(name): name for name in DATASETS}
    if env_of(env) not in names:
        raise InputError(
            f"Unknown environment {env_of(env)!r}. Choose from: {', '.join(names)}. {HOW_TO_ADD}"
        )
    entry = DATASETS[names[env_of(env)]]
    entry = getattr(entry, "SOURCE", entry)
    if not (isinstance(entry, Source) or callable(entry)):
        raise InputError(f"{env} must be registered with a function that loads it, not with {entry!r:.80}.")
    return entry if isinstance(entry, Source) else Source((), entry)


def is_built_in(env: str) -> bool:
    """Return whether the environment id `env` names one of gap-env's own datasets."""
    return env_of(env) in map(environment_id, DATASETS.keys() - DATASETS.added())


def require_no_selection(env: str | Dataset, task: TaskChoice, data: object, data_seed: int | None) -> None:
    """Raise `InputError` if `env` is a dataset object, and an argument that selects problems is given."""
    if not isinstance(env, str) and (task, data, data_seed) != (None, None, None):
        raise InputError("A dataset object is one split already, and takes no task, data or data_seed.")


def first_problems(dataset: Dataset, size: int | None) -> Dataset:
    """The dataset's first `size` problems, or all of them for `None`."""
    if size is None or size == dataset.size:
        return dataset
    require_count("size", size, most=dataset.size or MOST_PROBLEMS)
    return Subset(dataset, np.arange(size))


def load_dataset(
    env: str,
    task: TaskChoice = None,
    split: str = "train",
    data: str | Path | None = None,
    size: int | None = None,
    data_seed: int = 0,
    trained_on: str | None = None,
    **options: Any,
) -> Dataset:
    """Load one split of a registered dataset.

    Args:
        env: An environment id, such as "GAP-SVRT-v0".
        task: A number or name, a list of them, a family, or "all". By default the dataset's first.
        split: "train", "val", "test", a named test set, or "all" for every file under `data`.
        data: A folder in an official layout, or of your own images. By default problems are generated.
        size: The number of problems, over all tasks. Generated training data is endless by default.
        data_seed: Picks the problems.
        trained_on: See `Request`.
        **options: The dataset's own, which `gap-env list ENV` shows.

    Returns:
        The split.
    """
    if size is not None:
        require_count("size", size, most=MOST_PROBLEMS)
    require_count("data_seed", data_seed, 0)
    folder = None if data is None else Path(data).expanduser()
    source = find_source(env)
    require_known(env, options, [*get_parameter_names(load_dataset), *source.options])
    for name, parameter in source.options.items():
        if parameter.default is parameter.empty and name not in options:
            raise InputError(f"{env} needs the argument {name}, for which its loader has no default.")
    dataset = source.load(Request(task, split, folder, size, data_seed, trained_on), **options)
    if not isinstance(dataset, Dataset):
        raise InputError(f"The loader of {env} must return a gap_env.Dataset, not {dataset!r:.80}.")
    require_dataset(dataset)
    dataset.stored = dataset.stored or (folder is not None and source.reads_problems)
    dataset.disjoint_splits = is_built_in(env) and not dataset.stored
    dataset.load_training_split = partial(load_dataset, env, task, "train", data, None, data_seed, **options)
    return first_problems(dataset, size)

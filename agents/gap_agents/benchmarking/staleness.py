"""What the cells of a benchmark depend on, so that `resume` reuses no score of something that has changed."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

import gap_agents
import gap_env
import gap_reasoners
from gap_agents.benchmarking.cells import Cell
from gap_agents.benchmarking.grid import Grid
from gap_agents.scripted.prior import PriorAgent
from gap_env import Agent, Dataset, Setting, environment_id
from gap_env.agent_lookup import SB3
from gap_env.datasets import env_of
from gap_env.registry import AGENTS, DATASETS, SALIENCY_MAPS
from gap_env.rollout import rollouts
from gap_env.sampling import problem_count
from gap_reasoners.storage import runs
from gap_reasoners.storage.loading import run_folder

_PACKAGES = (gap_env, gap_reasoners, gap_agents)
_EPISODE_COUNT = 256
"""How many training episodes `hash_episodes` reads."""


def select_cacheable_cells(grid: Grid, env: str | Dataset) -> set[Cell]:
    """Return the cells whose inputs are all covered by `hash_inputs` or by the benchmark's settings.

    No hash covers a user's code, which may import any module and read any file, nor the training split that
    `prior` reads from a user's data.
    """
    scorer, cells = grid.scorer, set()
    for cell in grid.cells:
        if cell.agent in scorer.agents or cell.reasoner in scorer.reasoners:
            continue
        setting, agent = grid.inputs[cell]
        reads_user_data = isinstance(agent, PriorAgent) and _is_user_data(grid, env)
        if not (reads_user_data or runs_user_code(cell.agent, agent, setting)):
            cells.add(cell)
    return cells


def runs_user_code(name: str, agent: Agent, setting: Setting) -> bool:
    """Return whether the agent `name`, or a sensor or saliency map of its episodes, is defined by a user."""
    if name in AGENTS.added() or name in SALIENCY_MAPS.added() or name.startswith(SB3):
        return True
    parts = (setting.sensor, setting.saliency, agent.sensor, agent.required_saliency)
    packages = {getattr(part, "__module__", "").partition(".")[0] for part in parts if part is not None}
    return not packages <= {package.__name__ for package in _PACKAGES}


def is_user_registered(env: str | Dataset) -> bool:
    """Return whether `env` is the id of a dataset that a user has registered."""
    return env_of(env) in map(environment_id, DATASETS.added())


def hash_inputs(grid: Grid, env: str | Dataset) -> str:
    """Return a digest of gap-env's code, the settings of the runs in `grid`, and any problems of a user's."""
    names = sorted({entry.reasoner for entry in grid.entries} | {cell.agent for cell in grid.cells})
    paths = [run_folder(name) / runs.SETTINGS for name in names]
    digests = [_hash_source(), _hash_values(path.read_bytes() for path in paths if path.is_file())]
    if _is_user_data(grid, env):
        digests.append(
            _hash_values(_read_problems(grid.scorer.setting.dataset, grid.scorer.indices.tolist()))
        )
    return _hash_values(digests)


def hash_episodes(setting: Setting, agent: Agent) -> str:
    """Return a digest of the glimpses, locations and targets of `agent`'s first episodes in `setting`."""
    batches = rollouts(setting, agent, np.arange(min(problem_count(setting.dataset), _EPISODE_COUNT)), 32)
    return _hash_values(
        array for sequence, targets in batches for array in (sequence.what, sequence.where, targets)
    )


def _is_user_data(grid: Grid, env: str | Dataset) -> bool:
    return grid.scorer.setting.dataset.stored or is_user_registered(env)


def _read_problems(dataset: Dataset, indices: list[int]) -> Iterator[object]:
    yield dataset.tasks, dataset.shape, dataset.inverted, dataset.shows_objects
    for problem in map(dataset.problem, indices):
        yield from problem.panels
        yield from (problem.label, problem.task, problem.roles, problem.question, problem.target)


@cache
def _hash_source() -> str:
    """Return a digest of the packages' Python files. It is cached, as the imported modules are."""
    directories = [Path(package.__path__[0]) for package in _PACKAGES]
    return _hash_values(
        path.read_bytes() for directory in directories for path in sorted(directory.rglob("*.py"))
    )


def _hash_values(values: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            digest.update(ascii(value.shape).encode() + value.tobytes())
        else:
            digest.update(value if isinstance(value, bytes) else ascii(value).encode())
    return digest.hexdigest()[:16]

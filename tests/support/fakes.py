"""Datasets and reasoners for tests."""

import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np

import folder_sample
import hoi_sample
import mnist_sample
from gap_env import Dataset, Problem, Role, Task
from gap_env.datasets import DATASETS, environment_id
from pictures import noise

SVRT = "GAP-SVRT-v0"
IDS = [environment_id(name) for name in DATASETS]
_SAMPLES = {"GAP-Folder-v0": folder_sample, "GAP-BongardHOI-v0": hoi_sample, "GAP-MNIST-v0": mnist_sample}
GENERATED = [env for env in IDS if env not in _SAMPLES]
_scratch = tempfile.TemporaryDirectory()


@cache
def own_data(env):
    """The `data` argument of an id that has no generator."""
    return {"data": str(_SAMPLES[env].write(Path(_scratch.name, env)))} if env in _SAMPLES else {}


def answerable(env):
    """The arguments with which any id gives an answer."""
    return own_data(env) | ({} if env in GENERATED else {"reasoner": Recorder()})


class Ragged(Dataset):
    """Colour panels that differ in number and size. The right candidate is the brightest."""

    tasks = (Task("Ragged", "bright", ("dim", "bright")), Task("Ragged", "pick", ("a", "b", "c"), "choice"))
    shape, size, ragged, inverted, glimpses = (4, 3, 40, 60), 64, True, False, 2

    def problem(self, index):
        rng = np.random.default_rng(index)
        label = int(rng.integers(2 + index % 2))
        lit = [False, *(np.arange(3) == label)] if index % 2 else [label]
        panels = [noise(3, *rng.integers(20, (41, 61)), seed=index) // (1 if on else 4) for on in lit]
        return Problem(panels, label, index % 2, [Role.CONTEXT] + [Role.CANDIDATE] * 3 if index % 2 else None)


class Still(Dataset):
    tasks, size, inverted = (Task("Still", "1", ("no", "yes")),), 1, False

    def __init__(self, image):
        self.image, self.shape = image, (1, *image.shape)

    def problem(self, index):
        return Problem([self.image], 0)


class Recorder:
    """Keeps what it is shown. Its belief depends on every glimpse and location."""

    def __init__(self):
        self.sequences = []

    def __deepcopy__(self, memo):
        return self

    def believe(self, sequence):
        self.sequences.append(sequence)
        rows, answers = len(sequence.task), max(len(task.answers) for task in sequence.tasks)
        total = sum(part.reshape(rows, -1).sum(1, dtype=float) for part in (sequence.what, sequence.where))
        weights = 1.1 + np.sin(total[:, None] * np.arange(1, answers + 1))
        return weights / weights.sum(1, keepdims=True)


def make(env=SVRT, **arguments):
    return gym.make(env, **arguments).unwrapped


def episode(env, agent, **reset):
    """The results of every step."""
    observation, _ = env.reset(**reset)
    steps = [env.step(agent.act(observation))]
    while not steps[-1][2]:
        steps.append(env.step(agent.act(steps[-1][0])))
    return steps


def run_python(*arguments, **options):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options
    )
    assert result.returncode == 0, result.stderr
    return result.stdout

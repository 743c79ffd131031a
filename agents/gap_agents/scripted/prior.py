"""The blind baseline that is fitted to a dataset: one fixed scanpath for each task and panel."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gap_agents.scripted.coverage import CoverageAgent, select_locations
from gap_env import Agent, Dataset, InputError, Setting
from gap_env.arrays import Array, Floats, Ints, Observation
from gap_env.datasets.base import MOST_PROBLEMS
from gap_env.perception.overview import overview
from gap_env.perception.retina import MAP_SIZE, compute_contrast_map

_SAMPLE_PIXELS = 2_000 * 128**2
"""The total area of the training panels that are read, within the next two limits."""
_MIN_PROBLEMS_PER_TASK = 16
_MAX_PROBLEMS_PER_TASK = 256
_UNBOUNDED_START = MOST_PROBLEMS
"""The first index that is read of an unbounded split. No `size` reaches it, so the sample is never scored."""
_MAX_TEACHER_GLIMPSES = 12
"""`coverage` is greedy, so the first fixations of one scanpath of this length serve every smaller budget."""
_POOLING_WEIGHT = 1.0
"""The weight of the mean over all panel indices in each one's map. It reduces the sampling noise."""


class PriorAgent(Agent):
    """Follows one fixed scanpath for each task and panel index, whatever the image shows.

    `for_setting` fits the scanpaths on a sample of the training split, for the setting's budget and fovea.
    They bring into the fovea as much as possible of where `coverage` fixates, and of the contrast that it
    seeks. No label is read. Where objects have fixed locations, the agent fixates those.
    """

    def __init__(self) -> None:
        self._scanpaths: Floats = np.empty((0, 0, 0, 2), np.float32)  # (task, panel, glimpse, 2)
        self._panel_counts: Ints = np.empty(0, np.int64)  # (task,)

    @property
    def sees(self) -> str:
        return "nothing"

    def for_setting(self, setting: Setting) -> "PriorAgent":
        """Fit the scanpaths.

        Args:
            setting: Gives the budget, the fovea and, through its dataset, the training split.

        Returns:
            A new, fitted agent.

        Raises:
            InputError: If the dataset has no training split.
        """
        dataset = setting.dataset
        if dataset.load_training_split is None:
            raise InputError(
                f"The agent 'prior' is fitted on a training split, and the {dataset.tasks[0].dataset} "
                "dataset object has none. Set its load_training_split to a function that returns the "
                "training problems, or use gap_env.register_dataset."
            )
        fovea_fraction = CoverageAgent().for_setting(setting).fovea_fraction
        try:
            samples = _sample_training_split(dataset.load_training_split, fovea_fraction)
        except InputError as error:
            raise InputError(f"The agent 'prior' cannot read the training split: {error}") from error
        kernel = _build_kernel(fovea_fraction, *dataset.shape[2:])
        agent = PriorAgent()
        agent._scanpaths = np.zeros((len(dataset.tasks), dataset.shape[0], setting.glimpses, 2), np.float32)
        agent._panel_counts = np.ones(len(dataset.tasks), np.int64)
        for task_index, task in enumerate(dataset.tasks):
            # A task that has no training problems takes those of the other tasks.
            task_samples = [sample for sample in samples if sample.task_key == task.key] or samples
            scanpaths = _fit_scanpaths(task_samples, kernel, setting.glimpses)[: dataset.shape[0]]
            agent._scanpaths[task_index, : len(scanpaths)] = scanpaths
            agent._panel_counts[task_index] = len(scanpaths)
        return agent

    def choose(self, observations: Observation) -> Array:
        row_count, glimpses, _ = observations["scanpath"].shape
        if glimpses != self._scanpaths.shape[2]:
            raise InputError(
                f"This PriorAgent is not fitted for {glimpses} glimpses. Build it with "
                'gap_env.make_agent("prior", env.unwrapped.setting).'
            )
        tasks = observations.get("task", np.zeros(row_count, np.int64))
        panel_progress, episode_progress = observations["progress"].T
        panel_counts = self._panel_counts[tasks]
        panels = np.rint(episode_progress * panel_counts - panel_progress).clip(0, panel_counts - 1)
        steps = np.rint(panel_progress * glimpses).clip(max=glimpses - 1)
        return np.asarray(self._scanpaths[tasks, panels.astype(np.int64), steps.astype(np.int64)])


class _Sample(NamedTuple):
    """One training problem, on a map of `MAP_SIZE` × `MAP_SIZE` blocks."""

    task_key: str
    blocks: Ints
    """The flat indices (panel, glimpse) of the blocks that `coverage` fixates."""
    contrast: Floats
    """Each block's fraction of its panel's contrast, (panel, block)."""


@lru_cache(maxsize=8)
def _sample_training_split(
    load_training_split: Callable[[], Dataset], fovea_fraction: float
) -> list[_Sample]:
    """Run `coverage` on a fixed sample of the training split.

    The cache key is the loader object, so a dataset that is reloaded after an edit is read again.
    """
    dataset, teacher = load_training_split(), CoverageAgent(fovea_fraction)
    pixels = dataset.shape[0] * math.prod(dataset.shape[2:]) * len(dataset.tasks)
    per_task = min(max(_SAMPLE_PIXELS // pixels, _MIN_PROBLEMS_PER_TASK), _MAX_PROBLEMS_PER_TASK)
    indices = _UNBOUNDED_START + np.arange(per_task * len(dataset.tasks))
    if dataset.size is not None:  # files may be sorted by task or by class
        indices = np.random.default_rng(0).choice(dataset.size, min(len(indices), dataset.size), False)
    samples = []
    for problem in map(dataset.problem, indices.tolist()):
        images = [overview(panel) for panel in problem.panels]
        locations = teacher.plan_panels(images, _MAX_TEACHER_GLIMPSES)
        columns, rows = np.moveaxis((locations + 1) / 2 * MAP_SIZE, 2, 0).astype(np.int64)
        contrast = np.array([compute_contrast_map(image).max(0).ravel() for image in images])
        contrast /= contrast.sum(1, keepdims=True).clip(1e-9)
        samples.append(_Sample(dataset.tasks[problem.task].key, rows * MAP_SIZE + columns, contrast))
    return samples


def _build_kernel(fovea_fraction: float, height: int, width: int) -> Floats:
    """Return how well a fixation covers each block (row, column) around it: 1 at its centre, 0 at the rim."""
    radius = fovea_fraction * max(height, width)
    rows, columns = (np.arange(1 - MAP_SIZE, MAP_SIZE) / MAP_SIZE * side / radius for side in (height, width))
    distances = np.hypot(rows[abs(rows) < 1, None], columns[abs(columns) < 1])
    return np.asarray((1 - distances**4).clip(0), np.float32)


def _fit_scanpaths(samples: list[_Sample], kernel: Floats, glimpses: int) -> Floats:
    """Return the locations (panel, glimpses, 2) that greedily cover the fixations and contrast of `samples`.

    If the samples differ in their number of panels, one scanpath is returned, for all panels.
    """
    panel_counts = {len(sample.blocks) for sample in samples}
    panel_count = panel_counts.pop() if len(panel_counts) == 1 else 1
    blocks = np.concatenate([sample.blocks[:, :glimpses] for sample in samples])
    # Fixations alone would leave parts of a large object uncovered. Contrast alone would miss small objects.
    weights = np.concatenate([sample.contrast for sample in samples])
    np.add.at(weights, (np.arange(len(blocks))[:, None], blocks), 1 / blocks.shape[1])
    weights = weights.reshape(-1, panel_count, MAP_SIZE, MAP_SIZE).sum(0)
    weights += _POOLING_WEIGHT * weights.mean(0)
    return np.array([select_locations(panel_weights, kernel, glimpses) for panel_weights in weights])

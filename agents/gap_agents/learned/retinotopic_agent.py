"""A retinotopic priority map as an agent, such as the shipped policy."""

import copy
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch

from gap_agents.learned import SHIPPED_FOLDER
from gap_agents.learned.agent import task_numbers
from gap_agents.learned.portable import read_map_weights
from gap_agents.learned.priority.retinal_features import RetinalFeatures, get_retinal_features
from gap_agents.learned.priority.retinotopic import RetinalPriorities, RetinotopicMap
from gap_env import Agent, InputError, Sensor, Setting
from gap_env.arrays import Array, Floats, Observation
from gap_env.perception.retina import ANGLES, RINGS, project_cells
from gap_reasoners.devices import resolve_device
from gap_reasoners.storage import runs


class RetinotopicAgent(Agent):
    """Fixates the best cell of a `RetinotopicMap`. It sees its glimpses and the retinal periphery only.

    It fits any image size, sensor, fovea and budget, and keeps no state between steps.

    Args:
        network: The map.
        setting: Where it is to act.
        task_keys: The tasks that `network` tells apart, in its own order. It is empty for a portable map.
        run_directory: Its run, if it is stored. `metrics` then holds its validation scores.
        training_sensor: The sensor that its run records.
    """

    periphery = "retinal"
    _extractor: RetinalFeatures
    _task_indices: Array | None

    def __init__(
        self,
        network: RetinotopicMap,
        setting: Setting,
        task_keys: Sequence[str] = (),
        run_directory: Path | None = None,
        training_sensor: Sensor | None = None,
    ) -> None:
        self.network = network
        self.run_folder = run_directory
        self.metrics = runs.read_metrics(run_directory) if run_directory else {}
        self.stops = network.stop_head is not None
        self.sees_belief = network.uncertainty_projection is not None
        self._task_keys = list(task_keys) if len(task_keys) > 1 else []
        self._training_sensor = training_sensor
        self._priorities: RetinalPriorities | None = None
        self._bind_setting(setting)

    def __repr__(self) -> str:
        return f"<RetinotopicAgent {self.run_folder or 'learned'}>"

    @property
    def training_sensor(self) -> Sensor | None:
        return self._training_sensor

    @property
    def priority_map(self) -> Floats | None:
        if self._priorities is None:
            return None
        logits, _, _, gazes = self._priorities
        return project_cells(logits.softmax(1).cpu().numpy(), gazes.cpu().numpy())

    def for_setting(self, setting: Setting) -> "RetinotopicAgent":
        """Prepare for the sensor, fovea and tasks of a setting.

        Args:
            setting: Where it is about to act.

        Returns:
            A copy that shares the network, for the sensor, images and tasks of `setting`.
        """
        agent = copy.copy(self)
        agent._bind_setting(setting)
        return agent

    @torch.no_grad()
    def choose(self, observations: Observation) -> Array:
        if observations.get("periphery", np.empty(0)).shape[2:] != (ANGLES, RINGS):
            raise InputError(f'{self!r} needs an environment that is made with periphery="retinal".')
        if self._task_indices is not None:
            task = observations.get("task", np.zeros(len(observations["scanpath"]), np.int64))
            observations = observations | {"task": self._task_indices[task]}
        self._priorities = priorities = self.network.prioritize(observations, self._extractor)
        return self.network.select_actions(priorities, observations, self._extractor)

    def _bind_setting(self, setting: Setting) -> None:
        if self.network.cue.question and not setting.dataset.asks:
            raise InputError(f"{self!r} reads questions, but the dataset has none.")
        self._extractor = get_retinal_features(setting.sensor, tuple(setting.dataset.shape[1:]))
        self._task_indices = task_numbers(self._task_keys, setting)


def load_retinotopic_map(run_directory: Path, device: str) -> RetinotopicMap:
    """Return the map of the retinotopic policy in `run_directory`, on `device`."""
    with runs.reading(run_directory, "policy") as settings, torch.random.fork_rng([]), runs.fitting():
        design = settings["design"]
        weights = read_map_weights(run_directory)
        network = RetinotopicMap(
            1 if design["portable"] else len(design["tasks"]),
            any(name.startswith("cue.question") for name in weights),
            design["sees_belief"],
            design["stops"],
        )
        network.load_state_dict(weights)
    return network.to(resolve_device(device))


@cache
def _load_shipped_map(device: str) -> RetinotopicMap:
    return load_retinotopic_map(SHIPPED_FOLDER, device)


def make_shipped_agent(setting: Setting, seed: int) -> RetinotopicAgent:
    """Return the shipped policy for `setting`. It is registered as "learned", and ignores `seed`."""
    return RetinotopicAgent(_load_shipped_map(str(resolve_device(setting.device))), setting)

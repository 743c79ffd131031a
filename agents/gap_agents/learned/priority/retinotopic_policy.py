"""The retinotopic priority map as a Stable-Baselines3 policy."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from gap_agents.learned.priority.policy import Memory, PriorityPolicy
from gap_agents.learned.priority.retinal_features import get_retinal_features
from gap_agents.learned.priority.retinotopic import RetinotopicMap
from gap_env import Sensor, Setting
from gap_env.arrays import Array, Observation


class RetinotopicPolicy(PriorityPolicy):
    """Samples a cell of the retinal periphery by its priority, and a point around that cell's aim.

    Args:
        observation_space: That of an environment with the retinal periphery.
        action_space: Absolute actions, with a third number if the policy can stop.
        lr_schedule: The learning rate, by the fraction of training that remains.
        sensor: The sensor that takes the glimpses, until `bind_setting` gives another.
        image_shape: The images' channels, height and width, likewise.
        portable: Whether to ignore the task and the question, so that the map fits any dataset.
    """

    map: Any

    def __init__(
        self,
        observation_space: spaces.Dict,
        action_space: spaces.Box,
        lr_schedule: Schedule,
        sensor: Sensor,
        image_shape: tuple[int, ...],
        portable: bool = False,
    ) -> None:
        BasePolicy.__init__(self, observation_space, action_space)
        parts = {} if portable else observation_space.spaces
        self._stops = action_space.shape == (3,)
        self._extractor = get_retinal_features(sensor, tuple(image_shape))
        task_count = spaces.flatdim(parts["task"]) if "task" in parts else 1
        self.portable = portable
        self.map = RetinotopicMap(task_count, "question" in parts, "belief" in parts, self._stops)
        self.log_spread = nn.Parameter(torch.tensor(-1.2))
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), betas=(0.9, 0.98))

    def bind_setting(self, setting: Setting) -> None:
        """Read the glimpses of the sensor of `setting` from now on."""
        self._extractor = get_retinal_features(setting.sensor, tuple(setting.dataset.shape[1:]))

    def priorities(self, observations: Observation, memory: Memory | None) -> tuple[Any, Memory]:
        """Return the priorities for a batch of `observations`, and an empty memory: the map has no state."""
        return self.map.prioritize(observations, self._extractor), Memory(None)

    def _likeliest(self, priorities: Any, observations: Observation) -> Array:
        actions: Array = self.map.select_actions(priorities, observations, self._extractor)
        return actions

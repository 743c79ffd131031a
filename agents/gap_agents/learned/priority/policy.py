"""The priority map as a Stable-Baselines3 policy."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.distributions import Bernoulli, Normal

from gap_agents.learned.priority.memory import Mosaic
from gap_agents.learned.priority.network import Priorities, PriorityMap
from gap_env import Setting
from gap_env.arrays import Array, Floats, Observation
from gap_env.perception.sensors import Sensor

_COUNTS, _HASTE_GAIN = 16, 25
"""Each count of glimpses has its own bias for stopping, which learns faster than the network can."""


@dataclass
class Memory:
    """What a batch of episodes remembers of their panels."""

    mosaic: Floats | None
    scene: Tensor | None = None
    chances: Floats | None = None
    """Of each cell, when `predict` last chose."""


class Choice(NamedTuple):
    """A drawn action for each episode, with what a policy gradient needs of it."""

    actions: Array
    log_probability: Tensor
    entropy: Tensor


class PriorityPolicy(BasePolicy):
    """Draws a cell of a 16×16 grid by its priority, and a point around the cell's own aim.

    With a third action, it first decides whether to stop. It always takes one glimpse of a panel.
    With no sensor it is portable: it sees the thumbnail and its own scanpath, and nothing else.
    """

    def __init__(
        self,
        observation_space: spaces.Dict,
        action_space: spaces.Box,
        lr_schedule: Schedule,
        sensor: Sensor | None = None,
        image_shape: tuple[int, ...] = (),
    ) -> None:
        super().__init__(observation_space, action_space)
        parts = observation_space.spaces
        periphery = (parts["periphery"].shape or (0,))[0] if "periphery" in parts else 0
        tasks = spaces.flatdim(parts["task"]) if "task" in parts else 1
        self._mosaic, self._stops = sensor and Mosaic(sensor, image_shape), action_space.shape == (3,)
        told = tasks, "question" in parts, "belief" in parts
        self.map = PriorityMap(image_shape[0], periphery, *told) if sensor else PriorityMap()
        self.log_spread = nn.Parameter(torch.tensor(-0.7))
        self.haste = nn.Parameter(torch.zeros(_COUNTS)) if self._stops else None
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), betas=(0.9, 0.98))

    def bind_setting(self, setting: Setting) -> None:
        """Prepare for episodes of `setting`. A portable map that reads a thumbnail needs nothing."""

    def priorities(self, observations: Observation, memory: Memory | None) -> tuple[Priorities, Memory]:
        """Take in one step's observations.

        Args:
            observations: A batch of them.
            memory: From the step before, or `None` at the first. It is changed in place.

        Returns:
            The priority map of each episode's next action, and the memory for the next step.
        """
        fresh = observations["progress"][:, 0] == 0
        memory, mosaic = memory or Memory(self._mosaic.blank(len(fresh)) if self._mosaic else None), None
        if self._mosaic and memory.mosaic is not None:
            self._mosaic.add(memory.mosaic, observations["glimpse"], observations["location"], fresh)
            mosaic = torch.as_tensor(memory.mosaic, device=self.device)
        tensors = {
            key: torch.as_tensor(observations[key], device=self.device)
            for key in observations.keys() & {"scanpath", "task", "question", "belief"}
        }
        if self.map.periphery and (fresh.any() or memory.scene is None):
            memory.scene = self.map.scene(torch.as_tensor(observations["periphery"], device=self.device))
        priorities: Priorities = self.map(tensors, mosaic, memory.scene)
        stop = priorities.stop - 1e4 * torch.as_tensor(fresh, device=self.device)
        if self.haste is not None:
            count = tensors["scanpath"][..., 2].sum(1).long().clamp(max=_COUNTS - 1)
            stop = stop + _HASTE_GAIN * self.haste[count]
        return priorities._replace(stop=stop), memory

    def choose(self, priorities: Priorities) -> Choice:
        """Draw an action for each episode.

        Args:
            priorities: From `priorities`.

        Returns:
            The actions. The entropy is that of the choice of a cell, and of stopping.
        """
        logs = priorities.logits.log_softmax(1)
        cell = _drawn(logs.detach())
        rows = torch.arange(len(cell), device=cell.device)
        aim = Normal(priorities.offsets[rows, cell].tanh(), self.log_spread.exp(), validate_args=False)
        offset = aim.sample()
        actions = self.map.locate(priorities, cell, offset).clamp(-1, 1)
        log_probability = logs[rows, cell] + aim.log_prob(offset).sum(1)
        entropy = -(logs.exp() * logs).sum(1)
        if self._stops:
            ending = Bernoulli(logits=priorities.stop, validate_args=False)
            stops = ending.sample()
            actions = torch.cat([actions, 2 * stops[:, None] - 1], 1)
            log_probability = log_probability * (1 - stops) + ending.log_prob(stops)
            entropy = entropy + ending.entropy()
        return Choice(actions.cpu().numpy(), log_probability, entropy)

    @torch.no_grad()
    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Array | None = None,
        deterministic: bool = False,
    ) -> tuple[Array, Any]:
        """As for any recurrent policy: pass each step's `state` to the next. Episodes' starts are seen."""
        single = np.ndim(observation["location"]) == 1
        batch = (
            {key: np.asarray(value)[None] for key, value in observation.items()} if single else observation
        )
        priorities, memory = self.priorities(batch, state)
        actions = self._likeliest(priorities, batch) if deterministic else self.choose(priorities).actions
        memory.chances = priorities.logits.softmax(1).cpu().numpy()
        return actions[0] if single else actions, memory

    def _likeliest(self, priorities: Priorities, observations: Observation) -> Array:
        cell = self.map.likeliest(priorities, torch.as_tensor(observations["scanpath"], device=self.device))
        actions = self.map.aim(priorities, cell)
        if self._stops:
            actions = torch.cat([actions, 2 * (priorities.stop[:, None] > 0) - 1], 1)
        return actions.cpu().numpy()

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        raise NotImplementedError("This policy has a memory. Use predict.")


def _drawn(logs: Tensor) -> Tensor:
    """A cell for each row, by its probability. It is several times as fast as `torch.multinomial`."""
    below = logs.exp().cumsum(1) < torch.rand(len(logs), 1, device=logs.device)
    return below.sum(1).clamp(max=logs.shape[1] - 1)

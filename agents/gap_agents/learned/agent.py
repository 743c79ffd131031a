"""Any Stable-Baselines3 policy as an `Agent`."""

import copy
import inspect
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy

from gap_agents.learned.priority.policy import PriorityPolicy
from gap_agents.learned.spec import PolicySpec
from gap_env import Agent, InputError, Setting
from gap_env.agent import Actions, Periphery
from gap_env.arrays import Array, Floats, Observation
from gap_env.episodes import Episodes
from gap_env.spaces import CHOICES, GRID, action_masks, action_space, arguments_of


class PolicyAgent(Agent):
    """Acts with a Stable-Baselines3 policy, taking its likeliest action. `from_sb3` also handles wrappers.

    Args:
        policy: Such as `model.policy`.
        actions: By default those of the environment that it was trained in.
        periphery: Likewise.
        history: Likewise.
        space: That environment's own observation space, if wrappers gave the policy another.
    """

    def __init__(
        self,
        policy: BasePolicy,
        actions: Actions | None = None,
        periphery: Periphery = None,
        history: int | None = None,
        space: spaces.Space[Any] | None = None,
    ) -> None:
        space = policy.observation_space if space is None else space
        if not isinstance(space, spaces.Dict):
            raise InputError(
                "The policy was trained through a wrapper that changes observations. Pass it with that "
                "environment to gap_agents.from_sb3, and name the result with gap_env.register_agent."
            )
        own = arguments_of(policy.action_space) | arguments_of(space)
        for choice in CHOICES:  # a discrete space tells by its size
            if action_space(choice) == policy.action_space:
                own.setdefault("actions", choice)
        for name, value in (("actions", actions), ("periphery", periphery), ("history", history)):
            if value is not None and own.setdefault(name, value) != value:
                raise InputError(f"The policy was trained with {name}={own[name]!r}, not {value!r}.")
        if "actions" not in own:
            raise InputError(
                'The policy does not tell which actions it was trained with. Pass actions="absolute" or '
                '"relative", or pass the model with its environment to gap_agents.from_sb3.'
            )
        self.policy, self.actions = policy, own["actions"]
        self.periphery, self.history = own.get("periphery"), own.get("history", 1)
        self.sensor, self.required_saliency = own.get("sensor"), own.get("saliency")
        self.stops = own.get("stop", policy.action_space.shape == (3,))
        self.sees_belief = "belief" in space.spaces
        self._space, self._trained_on = space, list(own.get("tasks", ()))
        self._masked = "action_masks" in inspect.signature(policy.predict).parameters
        self._tasks: Array | None = None  # the policy's number for each of the setting's tasks
        self._memory: Any = None

    def for_setting(self, setting: Setting) -> Agent:
        """Check that the policy can act in a setting. Other shapes or tasks, or a longer budget, are refused.

        Args:
            setting: Where it is about to act.

        Returns:
            A copy that shares the policy, and knows the setting's tasks by the policy's own numbers.
        """
        agent, offered = copy.copy(self), observation_space(self, setting)
        agent._tasks = task_numbers(self._trained_on, setting) if "task" in self._space.spaces else None
        read = self.policy.observation_space
        for key in self._space.keys() & (
            read.keys() if isinstance(read, spaces.Dict) else self._space.keys()
        ):
            shape, given = self._space[key].shape or (), offered[key].shape if key in offered.spaces else None
            if key == "scanpath" and setting.glimpses > shape[0]:
                raise InputError(f"The policy was trained with {shape[0]} glimpses, and takes no more.")
            if key not in ("scanpath", "task") and shape != given:
                raise InputError(f"The policy was trained on a {key} of shape {shape}, not {given}.")
        return agent

    def choose(self, observations: Observation) -> Array:
        starts: Array = observations["progress"].max(1) == 0
        masks = {"action_masks": action_masks(self.actions, observations, self.stops)} if self._masked else {}
        if self._tasks is not None:
            task = observations.get("task", np.zeros(len(starts), np.int64))
            observations = observations | {"task": self._tasks[task]}
        known = {key: observations[key] for key in self._space if key in observations}
        if "scanpath" in known:  # a shorter budget leaves rows empty
            spare = max(spaces.flatdim(self._space["scanpath"]) // 3 - known["scanpath"].shape[1], 0)
            known["scanpath"] = np.pad(known["scanpath"], ((0, 0), (0, spare), (0, 0)))
        actions, self._memory = self.policy.predict(
            self._wrapped(known), None if starts.all() else self._memory, starts, True, **masks
        )
        return actions

    @property
    def priority_map(self) -> Floats | None:
        if not isinstance(self.policy, PriorityPolicy) or self._memory is None:
            return None
        chances: Floats = self._memory.chances.reshape(-1, GRID, GRID)
        return chances

    def _wrapped(self, observations: Observation) -> Any:
        """The observations as the policy takes them."""
        return observations


def observation_space(agent: Agent | PolicySpec, setting: Setting) -> spaces.Dict:
    """What a policy is shown in a setting, with its own sensor, actions, periphery and history."""
    own = replace(
        setting,
        sensor=agent.sensor or setting.sensor,
        actions=agent.actions,
        periphery=agent.periphery,
        history=agent.history,
        belief=agent.sees_belief,
        reasoner=None,
    )
    space: spaces.Dict = Episodes(own, 1, keep=False).observation_space
    return space


def task_numbers(trained_on: list[str], setting: Setting) -> Array | None:
    """A policy's number for each of a setting's tasks, if it knows which ones it was trained on."""
    keys = [task.key for task in setting.dataset.tasks]
    if trained_on and (unknown := [key for key in keys if key not in trained_on]):
        raise InputError(f"The policy was trained for {', '.join(trained_on)}, not for {', '.join(unknown)}.")
    return np.array([trained_on.index(key) for key in keys]) if trained_on else None

"""The policies of run folders."""

import warnings
from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces

from gap_agents.learned.agent import PolicyAgent, observation_space, task_numbers
from gap_agents.learned.portable import PortablePolicy, load_network
from gap_agents.learned.priority.retinotopic_policy import RetinotopicPolicy
from gap_agents.learned.retinotopic_agent import RetinotopicAgent, load_retinotopic_map
from gap_agents.learned.spec import OWN, PolicySpec
from gap_env import Agent, InputError, Setting
from gap_env.errors import InputWarning
from gap_env.perception.saliency import Saliency
from gap_env.perception.saliency_model import make_saliency
from gap_env.perception.sensors import SENSORS, Sensor, make_sensor
from gap_env.spaces import action_space
from gap_reasoners.devices import resolve_device
from gap_reasoners.interfaces import Tensors
from gap_reasoners.storage import runs
from gap_reasoners.storage.schema import check


class StoredPolicy(PolicyAgent):
    """A policy that `train` made. It takes any budget, and its `metrics` hold its validation scores.

    Args:
        folder: Its run folder.
        spec: Its parts and sizes.
        weights: Those of its network.
        setting: Where it is to act.
        saliency: The map that it was trained with, if not the dataset's usual one.
    """

    def __init__(
        self, folder: Path, spec: PolicySpec, weights: Tensors, setting: Setting, saliency: Saliency | None
    ) -> None:
        if tuple(spec.image_shape) != (shape := setting.dataset.shape[1:]):
            raise InputError(
                f"The policy {folder} was trained on images of shape {tuple(spec.image_shape)}, not {shape}."
            )
        parts = {key: part for key, part in observation_space(spec, setting).spaces.items() if key != "task"}
        if len(spec.tasks) > 1:
            parts["task"] = spaces.Discrete(len(spec.tasks))
        build: Any = spec.policy_class
        with torch.random.fork_rng([]):  # building draws weights, which must not disturb the caller's stream
            policy = build(
                spaces.Dict(parts),
                action_space(spec.actions, spec.stops),
                lambda _: 0.0,
                **spec.policy_settings(),
            )
        with runs.fitting():
            policy.load_state_dict(weights)
        super().__init__(
            policy.to(resolve_device(setting.device)), spec.actions, spec.periphery, spec.history
        )
        self.sensor, self.required_saliency = spec.sensor, saliency
        self.run_folder, self.metrics = folder, runs.read_metrics(folder)
        self._spec, self._made_for = spec, _needs(setting)
        self._tasks = task_numbers(list(spec.tasks), setting) if len(spec.tasks) > 1 else None

    def __repr__(self) -> str:
        return f"<StoredPolicy {self.run_folder}: {self._spec.algorithm}, {self.actions} actions>"

    def for_setting(self, setting: Setting) -> Agent:
        """Fit the network to a setting's budget, tasks and device.

        Args:
            setting: Where it is about to act.

        Returns:
            This policy if it was built for those, and otherwise a new one with the same weights.
        """
        if _needs(setting) == self._made_for:
            return self
        assert self.run_folder
        return StoredPolicy(
            self.run_folder, self._spec, self.policy.state_dict(), setting, self.required_saliency
        )


def _needs(setting: Setting) -> tuple[object, ...]:
    """All of a setting that a policy's network is built for."""
    return setting.glimpses, setting.dataset.shape, setting.dataset.tasks, setting.device


def load_agent(folder: Path, setting: Setting) -> StoredPolicy | PortablePolicy | RetinotopicAgent:
    """The policy in a run folder, built for this setting's budget and tasks."""
    with runs.reading(folder, "policy") as stored:
        check(stored, {"design": PolicySpec}, runs.SETTINGS, {Sensor: SENSORS})
        spec = PolicySpec(**stored["design"] | {"sensor": make_sensor(**stored["design"]["sensor"])})
        if spec.policy_class is RetinotopicPolicy:
            network = load_retinotopic_map(folder, setting.device)
            return RetinotopicAgent(
                network, setting, () if spec.portable else spec.tasks, folder, spec.sensor
            )
        if spec.portable:
            return PortablePolicy(load_network(folder, setting.device), folder, spec.sensor)
        if spec.saliency == OWN and setting.saliency is None:
            raise InputError(
                f"The policy {folder} was trained with a saliency map of its own. Pass it as saliency."
            )
        saliency = (
            setting.saliency if spec.saliency == OWN else spec.saliency and make_saliency(spec.saliency)
        )
        agent = StoredPolicy(folder, spec, runs.read_weights(folder), setting, saliency or None)
    if spec.sensor != setting.sensor:
        warnings.warn(
            f"The policy {folder} sees through {spec.sensor}, which evaluation and rendering give it. "
            "To step an environment yourself, make it with sensor=agent.sensor, and a reasoner for that "
            "sensor or None.",
            InputWarning,
            stacklevel=1,
        )
    return agent

"""The parts and sizes of a policy, as a run stores them."""

import math
from dataclasses import dataclass
from typing import Any

from stable_baselines3.common.policies import BasePolicy

from gap_agents.learned.algorithms import ALGORITHMS
from gap_agents.learned.extractor import GlimpseExtractor
from gap_agents.learned.priority.policy import PriorityPolicy
from gap_agents.learned.priority.retinotopic_policy import RetinotopicPolicy
from gap_env import InputError, Setting
from gap_env.agent import Actions, Periphery
from gap_env.datasets.images import LONGEST_SIDE
from gap_env.errors import require_choice, require_count
from gap_env.perception.sensors import Sensor, describe_sensor
from gap_reasoners import limits

OWN = "(not registered)"
"""Stands for a saliency map that was given as an object."""


@dataclass(frozen=True)
class PolicySpec:
    """All that it takes to build a policy. The glimpse budget is no part of it."""

    algorithm: str
    actions: Actions
    periphery: Periphery
    history: int
    sensor: Sensor
    image_shape: tuple[int, ...]
    tasks: tuple[str, ...]
    saliency: str | None = None
    """The map behind its peaks or periphery, if not the dataset's usual one: a registered name, or `OWN`."""
    stops: bool = False
    sees_belief: bool = False
    portable: bool = False
    """Whether it fits any dataset and sensor. Those above then only record where it was trained first."""

    def __post_init__(self) -> None:
        require_choice("algorithm", self.algorithm, ALGORITHMS)
        limits.require_modest_sensor(self.sensor)
        require_count("history", self.history)
        for length in self.image_shape:
            limits.require_at_most("A side of the policy's images", length, LONGEST_SIDE)
        samples = self.history * math.prod(self.sensor.shape(1))
        limits.require_at_most("The number of samples in a policy's history", samples, limits.MOST_SAMPLES)
        if self.actions not in (modes := ALGORITHMS[self.algorithm].actions):
            raise InputError(f"{self.algorithm} takes {' or '.join(modes)} actions, not {self.actions}.")

    @classmethod
    def of(
        cls, algorithm: str, setting: Setting, saliency: object = None, portable: bool = False
    ) -> "PolicySpec":
        """The spec for acting in a setting, whose map has the name `saliency` if it has one."""
        data = setting.dataset
        used = setting.saliency and (setting.actions == "peaks" or setting.periphery == "saliency")
        tasks = tuple(task.key for task in data.tasks)
        return cls(
            algorithm,
            setting.actions,
            setting.periphery,
            setting.history,
            setting.sensor,
            data.shape[1:],
            tasks,
            (saliency if isinstance(saliency, str) else OWN) if used else None,
            setting.stop,
            setting.belief,
            portable,
        )

    def to_json(self) -> dict[str, Any]:
        """Return the spec as a run stores it, with the sensor as its name and fields."""
        return vars(self) | {"sensor": describe_sensor(self.sensor)}

    @property
    def policy_class(self) -> type[BasePolicy]:
        """The class of the policy. A priority map is retinotopic if it sees the retinal periphery."""
        policy_class = ALGORITHMS[self.algorithm].policy
        return (
            RetinotopicPolicy
            if policy_class is PriorityPolicy and self.periphery == "retinal"
            else policy_class
        )

    def policy_settings(self) -> dict[str, Any]:
        """Stable-Baselines3's `policy_kwargs`."""
        algorithm = ALGORITHMS[self.algorithm]
        sight = {"sensor": self.sensor, "image_shape": self.image_shape}
        if self.policy_class is RetinotopicPolicy:
            return sight | {"portable": self.portable}
        if algorithm.policy is PriorityPolicy:
            return {} if self.portable else sight
        return algorithm.policy_settings | {
            "features_extractor_class": GlimpseExtractor,
            "features_extractor_kwargs": sight
            | {"actions": self.actions, "stops": self.stops, "retinal": self.periphery == "retinal"},
        }

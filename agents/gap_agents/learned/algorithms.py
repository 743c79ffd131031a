"""The Stable-Baselines3 algorithms, with policies and defaults that suit short glimpse episodes."""

from dataclasses import dataclass
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.recurrent.policies import RecurrentMultiInputActorCriticPolicy
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy, MultiInputActorCriticPolicy
from stable_baselines3.dqn.policies import MultiInputPolicy as DQNPolicy
from stable_baselines3.dqn.policies import QNetwork
from stable_baselines3.sac.policies import MultiInputPolicy as SACPolicy
from torch import Tensor, nn

from gap_agents.learned.extractor import SUMMARY
from gap_agents.learned.priority.algorithm import GroupPolicyGradient
from gap_agents.learned.priority.policy import PriorityPolicy
from gap_env.agent import Actions
from gap_reasoners.layers import mlp


class Scores(nn.Module):
    """Reads out the extractor's score for each action. With `value`, adds a term that all actions share."""

    def __init__(self, value: bool) -> None:
        super().__init__()
        self.value = mlp(SUMMARY, 64, 1) if value else None

    def forward(self, features: Tensor) -> Tensor:
        """Map the extractor's features (batch, SUMMARY + action) to logits or Q-values (batch, action)."""
        scores = features[:, SUMMARY:]
        return scores + self.value(features[:, :SUMMARY]) if self.value else scores


class ScoringPolicy(MultiInputActorCriticPolicy):
    """With discrete actions, the extractor's scores are the logits."""

    def __init__(
        self, observation_space: spaces.Dict, action_space: spaces.Space[Any], *args: Any, **kwargs: Any
    ) -> None:
        discrete = isinstance(action_space, spaces.Discrete)
        kwargs["net_arch"] = {"pi": [] if discrete else [64], "vf": [64]}
        super().__init__(observation_space, action_space, *args, **kwargs)
        if discrete:
            self.action_net = Scores(value=False)


class ScoringDQNPolicy(DQNPolicy):
    """A DQN policy whose Q-values are the extractor's score for each action, plus a value that all share."""

    def make_q_net(self) -> QNetwork:
        network = super().make_q_net()
        network.q_net = nn.Sequential(Scores(value=True))
        return network


@dataclass(frozen=True)
class Algorithm:
    """A Stable-Baselines3 algorithm with its policy class and our defaults.

    Those are the number of parallel `envs`, the training `steps`, the learning `rate`, and keywords for the
    model and for its policy.
    """

    model: type[BaseAlgorithm]
    policy: type[BasePolicy]
    actions: tuple[Actions, ...]
    """The modes that it takes, its default first."""
    envs: int
    steps: int
    rate: float
    settings: dict[str, Any]
    policy_settings: dict[str, Any]


# Episodes are short and only their outcome counts, so nothing is discounted.
_ON_POLICY = {
    "gamma": 1.0,
    "gae_lambda": 0.9,
    "n_steps": 16,
    "batch_size": 256,
    "n_epochs": 3,
    "ent_coef": 0.003,
}
_OFF_POLICY = {
    "gamma": 1.0,
    "buffer_size": 50_000,
    "learning_starts": 2_000,
    "batch_size": 128,
    "train_freq": 1,
}
# With SB3's standard deviation of 1, a third of all coordinates would be clipped to the border.
_ACTOR = {"log_std_init": -1.0, "ortho_init": False, "activation_fn": torch.nn.ReLU}
_EVERY: tuple[Actions, ...] = ("peaks", "saccade", "absolute", "relative", "grid")

ALGORITHMS = {
    "priority": Algorithm(GroupPolicyGradient, PriorityPolicy, ("absolute",), 192, 300_000, 4e-3, {}, {}),
    "ppo": Algorithm(PPO, ScoringPolicy, _EVERY, 128, 300_000, 2e-3, _ON_POLICY, _ACTOR),
    "recurrent-ppo": Algorithm(
        RecurrentPPO,
        RecurrentMultiInputActorCriticPolicy,
        ("absolute", "relative", "grid", "peaks", "saccade"),
        128,
        300_000,
        1e-3,
        _ON_POLICY,
        _ACTOR | {"lstm_hidden_size": 64, "net_arch": [64]},
    ),
    "sac": Algorithm(
        SAC,
        SACPolicy,
        ("absolute", "relative"),
        16,
        100_000,
        1e-3,
        _OFF_POLICY | {"ent_coef": "auto_0.01"},
        {"net_arch": [128]},
    ),
    "dqn": Algorithm(
        DQN,
        ScoringDQNPolicy,
        ("peaks", "saccade", "grid"),
        16,
        100_000,
        1e-3,
        _OFF_POLICY | {"target_update_interval": 2_000, "exploration_fraction": 0.4},
        {},
    ),
}

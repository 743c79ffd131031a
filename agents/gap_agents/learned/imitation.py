"""A warm start: teach a policy to repeat a scripted agent's scanpaths."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor
from torch.nn import functional

from gap_agents.learned.priority.policy import PriorityPolicy
from gap_env import Agent, Setting
from gap_env.arrays import Array, Floats, Observation
from gap_env.episodes import Episodes
from gap_env.rollout import play_out
from gap_env.sampling import problem_count
from gap_env.spaces import get_destinations

BATCH = 32


def imitation_optimiser(policy: BasePolicy) -> torch.optim.Optimizer:
    """Return a new Adam optimiser over the policy's weights, at the learning rate for `imitate`."""
    return torch.optim.Adam(policy.parameters(), 2e-3)


def imitate(
    policy: BasePolicy,
    teacher: Agent,
    setting: Setting,
    updates: int,
    seed: int,
    optimiser: torch.optim.Optimizer | None = None,
    done: int = 0,
) -> Iterator[float]:
    """Yields the loss of each update, which takes a batch of whole episodes. The first `done` are skipped."""
    optimiser, random = optimiser or imitation_optimiser(policy), np.random.default_rng(seed)
    episodes = Episodes(
        setting.unrewarded,
        BATCH,
        keep=False,
    )
    policy.set_training_mode(True)
    for indices in random.integers(problem_count(setting.dataset), size=(updates, BATCH))[done:]:
        scanpaths, losses, memory = play_out(setting, teacher, indices).where, [], None
        episodes.reset(episodes.rows, indices)
        for step in range(episodes.length.max()):
            observations = episodes.observe()
            actions = _nearest_actions(scanpaths[:, step], observations, setting.actions)
            if setting.stop and actions.ndim == 2:
                actions = np.pad(actions, ((0, 0), (0, 1)), constant_values=-1)
            targets, live = (
                torch.as_tensor(x, device=policy.device) for x in (actions, step < episodes.length)
            )
            if isinstance(policy, PriorityPolicy):
                priorities, memory = policy.priorities(observations, memory)
                losses.append(policy.map.surprise(priorities, targets[:, :2])[live].mean())
            else:
                outputs, memory = _outputs(policy, policy.obs_to_tensor(observations)[0], memory)
                measure = functional.l1_loss if actions.ndim == 2 else functional.cross_entropy
                losses.append(measure(outputs[live], targets[live]))
            episodes.advance(actions)
        loss = torch.stack(losses).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield loss.item()
    if isinstance(policy, DQNPolicy):
        policy.q_net_target.load_state_dict(policy.q_net.state_dict())


def _nearest_actions(targets: Floats, observations: Observation, mode: str) -> Array:
    if mode in ("absolute", "relative"):
        return targets if mode == "absolute" else (targets - observations["location"]).clip(-1, 1)
    places = get_destinations(mode, observations)
    return np.asarray(np.square(places - targets[:, None]).sum(-1).argmin(1))


def _outputs(policy: BasePolicy, observations: Any, memory: Any) -> tuple[Tensor, Any]:
    """Logits or mean actions, and a recurrent policy's next state."""
    if isinstance(policy, DQNPolicy):
        return policy.q_net(observations), None
    if not isinstance(policy, ActorCriticPolicy):
        return policy(observations, deterministic=True), None
    wrapper: Any
    if isinstance(policy, RecurrentActorCriticPolicy):
        layers, _, width = policy.lstm_hidden_state_shape
        blank = torch.zeros(layers, BATCH, width, device=policy.device)
        wrapper, memory = policy.get_distribution(observations, memory or (blank, blank), blank[0, :, 0])
    else:
        wrapper = policy.get_distribution(observations)
    discrete = isinstance(wrapper.distribution, torch.distributions.Categorical)
    return (wrapper.distribution.logits if discrete else wrapper.distribution.mean), memory

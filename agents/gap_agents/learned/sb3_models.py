"""Stable-Baselines3 models that were trained elsewhere, with the wrappers that they were trained through."""

import copy
import inspect
from collections.abc import Collection, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector.utils import concatenate, create_empty_array
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecNormalize

from gap_agents.learned.agent import PolicyAgent
from gap_agents.learned.wrapper_check import freeze_wrapper, require_reproducible
from gap_env import InputError, Setting
from gap_env.agent_lookup import sb3_file
from gap_env.arrays import Array, Observation
from gap_env.env import GlimpseEnv
from gap_env.episodes import Episodes
from gap_env.spaces import arguments_of
from gap_env.wrapper_record import get_wrapper_record, is_passive, is_transform
from gap_reasoners.devices import resolve_device

Env = gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any] | VecEnv


def from_sb3(model: BaseAlgorithm, env: Env | None = None) -> PolicyAgent:
    """Turn any Stable-Baselines3 model into an agent, to evaluate, render or benchmark beside ours.

    Args:
        model: Of any algorithm, with any extractor.
        env: The environment that it was trained in, single or batched. By default the model's own. The agent
            takes its sensor, actions, periphery and history. It applies `VecNormalize`, and Gymnasium's
            stateless observation and action wrappers, as they are now. Any other wrapper that changes
            observations or actions is rejected. For a `SubprocVecEnv` with wrappers, pass a single
            environment that has the same ones.

    Returns:
        An agent that takes the model's likeliest action. It runs at the budget that it was trained with, or
        at a smaller one.

    Example:
        >>> agent = gap_agents.from_sb3(PPO("MultiInputPolicy", env).learn(10_000), env)
    """
    if not isinstance(model, BaseAlgorithm):
        raise InputError(f"from_sb3 takes a Stable-Baselines3 model, not {model!r:.80}.")
    if (env := model.get_env() if env is None else env) is None:
        _require_plain(vars(model))
        return PolicyAgent(model.policy)
    if (env.observation_space, env.action_space) != (
        model.observation_space,
        model.action_space,
    ) and not isinstance(env, gym.vector.VectorEnv):
        raise InputError("This environment's spaces are not those that the model was trained with.")
    setting, wrappers = _unwrapped(env)
    applied_names = {type(wrapper).__name__ for wrapper in wrappers}
    recorded = _find_wrappers(model.action_space).items()
    _reject_wrappers([name for name, transforms in recorded if transforms and name not in applied_names])
    normalizer = model.get_vec_normalize_env()
    if normalizer and not any(isinstance(wrapper, VecNormalize) for wrapper in wrappers):
        wrappers.append(copy.deepcopy(normalizer))
    return _WrappedPolicy(model.policy, setting, wrappers)


def load_sb3(path: str, setting: Setting) -> PolicyAgent:
    """The policy in a zip file that `model.save` wrote. This runs pickle, so only "sb3:PATH" leads here."""
    if (file := sb3_file(path)) is None:
        raise InputError(f"There is no Stable-Baselines3 model at {path}.")
    try:
        saved, weights, _ = load_from_zip_file(file, device="cpu")
    except (AttributeError, ImportError) as error:
        raise InputError(f"Cannot load {file}: {error}. Add --import MODULE for its own classes.") from error
    except ValueError as error:
        raise InputError(f"Cannot load {file}: {error}.") from error
    if not saved or "policy_class" not in saved or "policy" not in weights:
        raise InputError(f"{file} holds no Stable-Baselines3 model that can be read here.")
    _require_plain(saved)
    kind, arguments = saved["policy_class"], dict(saved["policy_kwargs"])
    if saved.get("use_sde"):
        arguments["use_sde"] = True
    schedule = [lambda _: 0.0] if "lr_schedule" in _parameters(kind) else []
    with torch.random.fork_rng([]):  # building draws weights, which must not disturb the caller's stream
        policy = kind(saved["observation_space"], saved["action_space"], *schedule, **arguments)
    policy.load_state_dict(weights["policy"])
    return PolicyAgent(policy.to(resolve_device(setting.device)))


def _parameters(kind: type) -> set[str]:
    """With its bases', to which a subclass may pass everything on."""
    return {name for base in kind.__mro__[:-1] for name in inspect.signature(base).parameters}


def _require_plain(state: dict[str, Any]) -> None:
    if state.get("_last_original_obs") is not None:  # saved only by a model that has used VecNormalize
        raise InputError(
            "The model was trained through VecNormalize, whose statistics are not in its file. Pass it with "
            "that environment to gap_agents.from_sb3, and name the result with gap_env.register_agent."
        )
    if not arguments_of(state["action_space"]):
        _reject_wrappers(["a wrapper that changes the action space"])
    _reject_wrappers(_find_wrappers(state["action_space"]))


def _find_wrappers(action_space: gym.Space[Any]) -> dict[str, bool]:
    record = get_wrapper_record(action_space)
    return record.find_wrappers() if record else {}


def _reject_wrappers(names: Collection[str]) -> None:
    """Raise `InputError` if there are `names` of training wrappers that the agent has no copy of."""
    if names:
        raise InputError(
            f"The model was trained through {', '.join(sorted(names))}, which cannot be read from its file, "
            "a subprocess or another environment. Call gap_agents.from_sb3(model, env), where env is one "
            "environment with the same wrappers. Name the result with gap_env.register_agent."
        )


def _unwrapped(env: Any) -> tuple[Setting, list[Any]]:
    """The setting under an environment, and copies of the wrappers that matter, the innermost first."""
    wrappers: list[Any] = []
    while isinstance(env, VecEnvWrapper | DummyVecEnv | gym.Wrapper):
        inner = _inner(env)
        if isinstance(env, VecNormalize) or is_transform(env):
            wrappers.insert(0, env)
        elif (env.observation_space, env.action_space) != (inner.observation_space, inner.action_space):
            raise InputError(
                f"An agent cannot apply the wrapper {type(env).__name__}. To stack glimpses, use history."
            )
        elif isinstance(env, VecEnvWrapper) and not is_passive(env):
            raise InputError(
                f"An agent cannot apply the wrapper {type(env).__name__}. If it changes no observation or "
                "action, call gap_agents.from_sb3(model, env) with the environment inside it."
            )
        elif isinstance(env, gym.Wrapper) and not is_passive(env):
            wrappers.insert(0, env)
        env = inner
    setting = _get_base_setting(env)
    require_reproducible([wrapper for wrapper in wrappers if isinstance(wrapper, gym.Wrapper)])
    # A deep copy of VecNormalize leaves its environment behind.
    return setting, [
        freeze_wrapper(wrapper) if is_transform(wrapper) else copy.deepcopy(wrapper)
        for wrapper in wrappers
        if is_transform(wrapper) or isinstance(wrapper, VecNormalize)
    ]


def _get_base_setting(env: Any) -> Setting:
    """Return the setting of an environment that has no wrapper in this process."""
    if isinstance(env, GlimpseEnv) and (type(env).step, type(env).reset) != (
        GlimpseEnv.step,
        GlimpseEnv.reset,
    ):
        raise InputError(f"An agent cannot apply {type(env).__name__}'s own step or reset. Use a wrapper.")
    # In a SubprocVecEnv, asking for an attribute that does not exist ends the worker.
    if isinstance(env, VecEnv) and env.has_attr("setting"):
        record = get_wrapper_record(env.action_space)
        _reject_wrappers(record.pickled_wrappers if record else ["a wrapper that changes the action space"])
        setting = env.get_attr("setting", 0)[0]
    else:
        setting = getattr(env, "setting", None)
    if not isinstance(setting, Setting):
        raise InputError(f"from_sb3 takes one of gap-env's environments, not {env!r:.80}.")
    return setting


def _inner(env: Any) -> Any:
    if isinstance(env, DummyVecEnv):
        return env.envs[0]
    return env.venv if isinstance(env, VecEnvWrapper) else env.env


class _WrappedPolicy(PolicyAgent):
    def __init__(self, policy: BasePolicy, setting: Setting, wrappers: Sequence[Any]) -> None:
        space = Episodes(setting, 1, keep=False).observation_space
        super().__init__(policy, setting.actions, space=space)
        self.stops, self._wrappers = setting.stop, wrappers

    def choose(self, observations: Observation) -> Array:
        actions = super().choose(observations)
        for wrapper in reversed(self._wrappers):
            if isinstance(wrapper, gym.ActionWrapper):
                actions = np.array([wrapper.action(action) for action in actions])
        return actions

    def _wrapped(self, observations: Observation) -> Any:
        batch: Any = observations
        count = len(observations["progress"])
        for wrapper in self._wrappers:
            if isinstance(wrapper, VecNormalize):
                batch = wrapper.normalize_obs(batch)
            elif isinstance(wrapper, gym.ObservationWrapper):
                rows = [wrapper.observation(_row(batch, row)) for row in range(count)]
                empty: Any = create_empty_array(wrapper.observation_space, count)
                batch = concatenate(wrapper.observation_space, rows, empty)
        return batch


def _row(batch: Any, row: int) -> Any:
    return {key: values[row] for key, values in batch.items()} if isinstance(batch, dict) else batch[row]

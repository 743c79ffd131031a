"""A test of whether an agent can reproduce what Gymnasium wrappers do to observations and actions."""

import copy
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from gap_env import InputError
from gap_env.env import GlimpseEnv
from gap_env.episodes import Episodes
from gap_env.spaces import action_space
from gap_env.wrapper_record import is_transform

_MIN_STEP_COUNT = 64
_Wrapper = gym.Wrapper[Any, Any, Any, Any]


def freeze_wrapper(wrapper: Any) -> Any:
    """Return a copy of `wrapper` that has its own containers, and does not update running statistics."""
    frozen = copy.copy(wrapper)
    for name, value in vars(wrapper).items():
        if isinstance(value, list | dict | set | deque | np.ndarray):
            vars(frozen)[name] = copy.copy(value)
    if hasattr(frozen, "update_running_mean"):
        frozen.update_running_mean, frozen.obs_rms = False, copy.deepcopy(frozen.obs_rms)
    return frozen


def require_reproducible(wrappers: Sequence[_Wrapper]) -> None:
    """Raise `InputError` unless each of `wrappers`, innermost first, is one that an agent can reproduce.

    An observation or action wrapper must be a function of the current value alone. Any other wrapper, such as
    one that shapes rewards, must change no observation, action or mask. Copies of the wrappers run a few
    random episodes, so the state of the training environment is unchanged.
    """
    if not wrappers:
        return
    env: gym.Env[Any, Any] = _copy_base_env(wrappers[0].unwrapped)
    for wrapper in wrappers:
        inner, clone = _Trace(env), freeze_wrapper(wrapper)
        clone.env = inner
        env = outer = _Trace(clone)
        if not _overrides_transform(wrapper):
            _run_random_episodes(outer)
            if _matches_traces(freeze_wrapper(wrapper), inner, outer):
                continue
        raise InputError(
            f"An agent cannot apply the wrapper {type(wrapper).__name__}, since it changes observations, "
            "actions or action masks through state or in its own step or reset. Use a stateless "
            "gym.ObservationWrapper or gym.ActionWrapper. The observation's progress holds the time, and "
            "history stacks glimpses."
        )


class _Trace(_Wrapper):
    """Records the observations, actions and action masks that pass through it."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.observations: list[Any] = []
        self.actions: list[Any] = []
        self.masks: list[Any] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)  # the outer wrapper may read attributes of the one that this hides

    def reset(self, **arguments: Any) -> Any:
        return self._record_result(self.env.reset(**arguments))

    def step(self, action: Any) -> Any:
        self.actions.append(copy.deepcopy(action))
        return self._record_result(self.env.step(action))

    def _record_result(self, result: Any) -> Any:
        self.observations.append(copy.deepcopy(result[0]))
        if isinstance(self.unwrapped.action_space, gym.spaces.Discrete):
            self.masks.append(np.array(self.env.get_wrapper_attr("action_masks")(), bool))
        return result


def _copy_base_env(env: Any) -> GlimpseEnv:
    clone: GlimpseEnv = copy.copy(env)
    clone.render_mode = None
    clone.episodes = Episodes(clone.setting, 1)
    clone.action_space = action_space(
        clone.setting.actions, clone.setting.stop
    )  # with its own `WrapperRecord`
    return clone


def _overrides_transform(wrapper: _Wrapper) -> bool:
    """Return whether an observation or action wrapper has its own `step` or `reset`, and so has state."""
    base = gym.ObservationWrapper if isinstance(wrapper, gym.ObservationWrapper) else gym.ActionWrapper
    return is_transform(wrapper) and (type(wrapper).step, type(wrapper).reset) != (base.step, base.reset)


def _run_random_episodes(env: _Trace) -> None:
    space = copy.deepcopy(env.action_space)
    space.seed(0)
    while len(env.actions) < _MIN_STEP_COUNT:
        env.reset(seed=len(env.actions))
        while not any(env.step(space.sample())[2:4]):
            pass


def _matches_traces(wrapper: _Wrapper, inner: _Trace, outer: _Trace) -> bool:
    """Return whether `wrapper`, outside its episodes, maps the values on one side to those on the other."""
    observation = wrapper.observation if isinstance(wrapper, gym.ObservationWrapper) else copy.copy
    action = wrapper.action if isinstance(wrapper, gym.ActionWrapper) else copy.copy
    return (
        _matches_function(observation, inner.observations, outer.observations)
        and _matches_function(action, outer.actions, inner.actions)
        and np.array_equal(inner.masks, outer.masks)
    )


def _matches_function(function: Callable[[Any], Any], inputs: list[Any], outputs: list[Any]) -> bool:
    """Return whether `function` maps `inputs` to `outputs` in reverse order too, or else is random."""
    if len(inputs) != len(outputs):
        return False
    results = [function(copy.deepcopy(value)) for value in reversed(inputs)]
    is_random = not data_equivalence(*(function(copy.deepcopy(inputs[0])) for _ in range(2)))
    return is_random or data_equivalence(results[::-1], outputs)

"""The batched environment as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from gap_env import Dataset, InputError
from gap_env.arrays import Array
from gap_env.vector import GlimpseVectorEnv


def make_vec_env(env: str | Dataset, n_envs: int = 1, seed: int | None = None, **arguments: Any) -> VecEnv:
    """Make a batched environment for Stable-Baselines3.

    Args:
        env: An environment id, or a dataset.
        n_envs: The number of rows. All run in this process, with one call of the reasoner.
        seed: Of the first reset.
        **arguments: The environment's, as for `gap_env.make_setting`.

    Returns:
        A `VecEnv` that logs episodes.

    Example:
        >>> model = PPO("MultiInputPolicy", make_vec_env("GAP-SVRT-v0", n_envs=64, glimpses=3))
    """
    envs = VecMonitor(GlimpseVecEnv(GlimpseVectorEnv(env, n_envs, AutoresetMode.SAME_STEP, **arguments)))
    if seed is not None:
        envs.seed(seed)
    return envs


class GlimpseVecEnv(VecEnv):
    """A `GlimpseVectorEnv` whose rows answer `get_attr` and `env_method` as separate environments would."""

    def __init__(self, envs: GlimpseVectorEnv) -> None:
        if envs.autoreset_mode != AutoresetMode.SAME_STEP:
            raise InputError(
                "Stable-Baselines3 resets in the same step. Use `make_vec_env`, which sets that."
            )
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata["render_fps"] = envs.metadata["render_fps"]

    def reset(self) -> VecEnvObs:
        if any(options.keys() != self._options[0].keys() for options in self._options):
            raise InputError("Reset options must be given for every row or for none.")
        options = {key: [row[key] for row in self._options] for key in self._options[0]}
        observations, _ = self.envs.reset(seed=self._seeds, options=options)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, _, info = self.envs.step(self._actions)
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        if info:
            outcomes = {key: values.tolist() for key, values in info["final_info"].items() if key[0] != "_"}
            for row in ended.nonzero()[0].tolist():
                infos[row].update({key: values[row] for key, values in outcomes.items()})
                infos[row]["terminal_observation"] = info["final_obs"][row]
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[Array | None]:
        return self.envs.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self.envs.row_attributes(attr_name, self._get_indices(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self.envs.set_row_attributes(attr_name, dict.fromkeys(self._get_indices(indices), value))

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

"""The native Gymnasium vector environment."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gap_env.arrays import Array, Bools, Ints, Observation
from gap_env.datasets import Dataset
from gap_env.env_spec import SerializableSpec
from gap_env.episodes import Episodes
from gap_env.errors import InputError, require_choice, require_count
from gap_env.rendering import METADATA, Viewer
from gap_env.sampling import ProblemSampler, chosen_indices
from gap_env.setting import check_keywords, make_setting
from gap_env.spaces import action_masks, action_space

_SHARED = ("action_space", "observation_space", "setting", "render_mode", "metadata", "spec", "close")


class GlimpseVectorEnv(VectorEnv[Observation, Any, Array]):
    """`num_envs` copies of `GlimpseEnv` in one process, with one reasoner call for all that end together.

    Args:
        env: An environment id, or a dataset.
        num_envs: The number of rows.
        autoreset_mode: When a row that has ended begins again: any of Gymnasium's three modes.
        render_mode: "rgb_array", "human" or `None`.
        **arguments: The environment's, as for `gap_env.make_setting`.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    spec = SerializableSpec()

    def __init__(
        self,
        env: str | Dataset,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        require_count("num_envs", num_envs)
        names = [mode.value for mode in AutoresetMode]
        require_choice("autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), names)
        self.num_envs, self.autoreset_mode = num_envs, AutoresetMode(autoreset_mode)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self.render_mode, self._viewer = render_mode, Viewer(render_mode)
        check_keywords(env, arguments, ["num_envs", "autoreset_mode", "render_mode"])
        self.setting = make_setting(env, **arguments)
        self.episodes = Episodes(self.setting, num_envs)
        self.single_action_space = action_space(self.setting.actions, self.setting.stop)
        self.single_observation_space = self.episodes.observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._draws = ProblemSampler(self.setting.dataset, num_envs)
        self._waiting: Ints | None = None  # the rows that the next step resets
        self._begun = False
        self._attributes: list[dict[str, Any]] = [{} for _ in range(num_envs)]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin new episodes. The first reset must cover every row.

        Args:
            seed: One for each row, or a number n, which seeds row i with n + i.
            options: "index" picks one problem for all rows, or one for each. "reset_mask" is a boolean for
                each row, and says which are reset.

        Returns:
            Every row's observation, and an empty info.
        """
        options, episodes = dict(options or {}), self.episodes
        mask = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be {self.num_envs} booleans, not {mask!r}.")
        if not (self._begun or mask.all()):
            raise InputError("The first reset must cover every row.")
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        if seed is not None and len(seed) != self.num_envs:
            raise InputError(f"Give one seed, or {self.num_envs}, not {len(seed)}.")
        rows, indices = mask.nonzero()[0], chosen_indices(options, self.setting.dataset, self.num_envs)
        for row, own in enumerate(() if seed is None else seed):
            if own is not None and mask[row]:
                self._draws.seed(row, seeding.np_random(int(own))[0])
        episodes.reset(rows, self._draws.next(rows) if indices is None else indices[rows])
        self._begun = True
        if self._waiting is not None:
            self._waiting = np.setdiff1d(self._waiting, rows)
        return self._observe(), {}

    def step(self, actions: Any) -> tuple[Observation, Array, Bools, Bools, dict[str, Any]]:
        """Spend one glimpse in every row, and reset rows as `autoreset_mode` says.

        Args:
            actions: One for each row.

        Returns:
            Observations, rewards, which rows ended, which were truncated (none), and an info. That has
            `GlimpseEnv`'s keys when a row ends, under "final_info" if rows reset in the same step.
        """
        episodes, mode = self.episodes, self.autoreset_mode
        if mode == AutoresetMode.DISABLED or not self._begun:
            episodes.require_unfinished()
        rewards, ended, endings = episodes.advance(actions)
        if self._waiting is not None:
            self._restart(self._waiting)
            self._waiting = None
        info: dict[str, Any] = {}
        if endings:
            rows = ended.nonzero()[0]
            for key, values in episodes.outcome(rows).items():
                info[key] = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
                info[f"_{key}"] = ended.copy()
                info[key][rows] = values
            if mode == AutoresetMode.NEXT_STEP:
                self._waiting = rows
            elif mode == AutoresetMode.SAME_STEP:
                last, finals = episodes.observe(), np.full(self.num_envs, None, object)
                finals[rows] = [{key: values[row] for key, values in last.items()} for row in rows]
                info = {"final_obs": finals, "_final_obs": ended.copy(), "final_info": info}
                info["_final_info"] = ended.copy()
                self._restart(rows)
        return self._observe(), rewards, ended, np.zeros(self.num_envs, bool), info

    def _restart(self, rows: Ints) -> None:
        self.episodes.reset(rows, self._draws.next(rows))

    def action_masks(self) -> Bools:
        """Say which discrete actions would show something new.

        Returns:
            Booleans (row, action).
        """
        return action_masks(self.setting.actions, self.episodes.observe(), self.setting.stop)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Read an attribute of each row, as if each were a `GlimpseEnv`. As in Gymnasium, a method is called.

        Args:
            name: Such as "action_space", "setting", or one that `set_attr` has set.

        Returns:
            A value for each row.
        """
        return self.call(name)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each row, or read an attribute.

        Args:
            name: Such as "action_masks" or "render".
            *args: For the method.
            **kwargs: Likewise.

        Returns:
            A result for each row.
        """
        values = self.row_attributes(name, range(self.num_envs))
        return tuple(value(*args, **kwargs) if callable(value) else value for value in values)

    def set_attr(self, name: str, values: Any) -> None:
        """Give each row an attribute of your own.

        Args:
            name: Not one of those that the rows share, which only `make_vec` sets.
            values: A list or tuple with one for each row, or one value for all.
        """
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise InputError(f"Give one value, or {self.num_envs}, not {len(values)}.")
        self.set_row_attributes(name, dict(enumerate(values)))

    def row_attributes(self, name: str, rows: Iterable[int]) -> list[Any]:
        """Read an attribute of some rows, as if each were a `GlimpseEnv`. Methods are not called.

        Args:
            name: The attribute's. One that a row lacks raises `AttributeError`.
            rows: Their numbers.

        Returns:
            A value for each of those rows.
        """
        if name == "action_masks":
            masks = cache(self.action_masks)  # once for all the rows
            return [partial(lambda row: masks()[row], row) for row in rows]
        methods: dict[str, Callable[..., Any]] = {
            "render": lambda row: self._viewer.render(self.episodes, row),
            "reset": self._reset_row,
            "get_wrapper_attr": lambda row, other: self.row_attributes(other, [row])[0],
        }
        if name in methods:
            return [partial(methods[name], row) for row in rows]
        if name in _SHARED:
            return [getattr(self, f"single_{name}" if name.endswith("_space") else name) for _ in rows]
        try:
            return [self._attributes[row][name] for row in rows]
        except KeyError:
            raise AttributeError(f"A row of {type(self).__name__} has no attribute {name!r}.") from None

    def set_row_attributes(self, name: str, values: Mapping[int, Any]) -> None:
        """Give some rows an attribute of your own.

        Args:
            name: Not one of those that the rows share, which raise `InputError`.
            values: The value for each of those rows, by its number.
        """
        if name in _SHARED or hasattr(self, name) or hasattr(self.setting, name):
            raise InputError(f"The rows share {name}, so it cannot be set. Make the environment with it.")
        for row, value in values.items():
            self._attributes[row][name] = value

    def _reset_row(
        self, row: int, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        mask = np.arange(self.num_envs) == row
        observations, info = self.reset(
            seed=[seed] * self.num_envs, options={**(options or {}), "reset_mask": mask}
        )
        return {key: values[row] for key, values in observations.items()}, info

    def render(self) -> tuple[Array, ...] | None:
        """A frame for each row. A window shows the first row."""
        rows = range(self.num_envs if self.render_mode == "rgb_array" else 1)
        frames = (self._viewer.render(self.episodes, row) for row in rows)
        return tuple(frame for frame in frames if frame is not None) or None

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_viewer"):  # Gymnasium also closes an environment whose arguments were refused
            self._viewer.close()

    def _observe(self) -> Observation:
        if self.render_mode == "human":
            self.render()
        return self.episodes.observe()

"""The Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np

from gap_env.arrays import Array, Bools, Observation
from gap_env.datasets import Dataset
from gap_env.env_spec import SerializableSpec
from gap_env.episodes import Episodes
from gap_env.rendering import METADATA, Viewer
from gap_env.sampling import chosen_indices, problem_count
from gap_env.setting import check_keywords, make_setting
from gap_env.spaces import action_masks, action_space


class GlimpseEnv(gym.Env[Observation, Any]):
    """Look at a visual problem through a small sensor, so that a reasoner can answer it.

    ## Actions
    - `actions="absolute"`: Box(2), the location (x, y) in [−1, 1], x right and y down.
    - `"relative"`: Box(2), added to the last location. An episode starts in the middle.
    - `"grid"`: Discrete(256), the cells of a 16×16 grid, row by row.
    - `"peaks"`: Discrete(32), the strongest saliency peaks.
    - `"saccade"`: Discrete(144), a move to a cell of the retinal periphery, in the order of its flattened
      plane.

    With `stop=True`, an action can end the panel in place of taking a glimpse: a third number above 0, or one
    more choice. An action out of range is clipped. NaN is an error.

    ## Observations
    - `glimpse`: what the `sensor` read, channels first, in [0, 1]. Zero after a reset. With `history=k`, the
      last k glimpses, newest first, along the channel axis. Beyond `fovea` pixels, the sensor reads nothing.
    - `location`: of the last glimpse.
    - `progress`: the share of glimpses spent, on this panel and in the episode.
    - `scanpath`: (x, y, 1) for each fixation on this panel, then zeros.
    - `periphery`: the next action's panel. With a fovea it is by default `"retinal"`: local contrast in 16
      directions × 9 rings around the last fixation. It may also be a 32×32 `"thumbnail"`, the `"saliency"`
      map, or the `"full"` panel. The last two are reduced to at most 512 pixels.
    - `peaks`, with those actions: (x, y, strength) for each.
    - `task`, in a mix: an index into the chosen tasks.
    - `question`, where problems have one: a number for each word, then zeros.
    - `belief`, with that argument: the reasoner's probability of each answer, from the glimpses so far.
    - `size`, where panels differ in size: the height and width inside the zero-padded periphery.

    ## Rewards
    - `reward="final"`: the answer's score at the end, which is 1 if it is right.
    - `"dense"`: each step's gain in expected score.

    Each glimpse takes `cost` off its step's reward.

    `reasoner` is `"shipped"`, a run folder, an object, or `None` for no answer and no reward.

    ## Termination
    After `glimpses` fixations on each panel. Only then does info hold `index`, `label`, `answer`,
    `score` and `is_success`, which is a score above one half.

    ## Problems
    `task`, `split`, `data`, `size` and `data_seed` choose the dataset, and `clutter` adds so many
    distracting fragments to each panel. A reset draws a problem at random,
    or the one in `options={"index": i}`.
    """

    metadata = METADATA
    spec = SerializableSpec()

    def __init__(self, env: str | Dataset, render_mode: str | None = None, **arguments: Any) -> None:
        self.render_mode, self._viewer = render_mode, Viewer(render_mode)
        check_keywords(env, arguments, ["render_mode"])
        self.setting = make_setting(env, **arguments)
        self.episodes = Episodes(self.setting, 1)
        self.action_space = action_space(self.setting.actions, self.setting.stop)
        self.observation_space = self.episodes.observation_space
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin an episode.

        Args:
            seed: Restarts the stream from which problems are drawn.
            options: `{"index": i}` picks problem i. By default one is drawn at random.

        Returns:
            The first observation, whose glimpse is zero, and an empty info.
        """
        super().reset(seed=seed)
        dataset = self.setting.dataset
        indices = chosen_indices(options, dataset, 1)
        if indices is None:
            indices = np.array([int(self.np_random.random() * problem_count(dataset))])
        self.episodes.reset(self.episodes.rows, indices)
        self._running = True
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Spend one glimpse. Before a reset, or once the episode has ended, this raises `ResetNeeded`.

        Args:
            action: Where to look, as under "Actions" in the class's description.

        Returns:
            The observation, the reward, whether the episode has ended, `False` (none is ever truncated), and
            an info that is empty until the last step.
        """
        episodes = self.episodes
        if not self._running:
            episodes.require_unfinished()
        rewards, _, endings = episodes.advance([action])
        info = {}
        if endings:
            self._running = False
            info = episodes.infos(episodes.rows)[0]
        return self._observe(), rewards.item(), endings > 0, False, info

    def action_masks(self) -> Bools:
        """Say which discrete actions would show something new, for sb3-contrib's MaskablePPO.

        Returns:
            A boolean for each action.
        """
        return np.asarray(action_masks(self.setting.actions, self.episodes.observe(), self.setting.stop)[0])

    def render(self) -> Array | None:
        return self._viewer.render(self.episodes, 0)

    def close(self) -> None:
        self._viewer.close()

    def _observe(self) -> Observation:
        if self.render_mode == "human":
            self.render()
        return {key: values[0] for key, values in self.episodes.observe().items()}

"""A policy gradient whose baseline is the other episodes on the same problem."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.type_aliases import MaybeCallback, Schedule
from stable_baselines3.common.vec_env import VecEnv

from gap_agents.learned.priority.policy import PriorityPolicy
from gap_env import Setting, scores
from gap_env.arrays import Array, Floats
from gap_env.disturbance import disturbed, randomize_fovea
from gap_env.episodes import Episodes
from gap_env.reasoner import beliefs_of
from gap_env.sampling import problem_count

Judge = Callable[[Episodes, float], Floats]
"""Gives the beliefs for a batch of finished episodes, with a share of the training behind."""
GROUP = 8
"""Episodes on each problem, by default."""
_OTHER_FOVEAS = 0.5
"""The fraction of a portable policy's updates whose fovea is sampled at random."""
_FLOOR = 0.02
"""Added to a score before its logarithm is taken, so that no hopeless episode outweighs the others."""
_SURCHARGE = 3
"""Added to a glimpse's cost at first, as a multiple of it, and gone by half way. A new policy looks badly
and needs every glimpse, and while it spends them all, little presses it to look better."""


class GroupPolicyGradient(BaseAlgorithm):
    """REINFORCE with a leave-one-out baseline, on whole episodes of one of gap-env's batched environments.

    Each problem is played `group` times, and an episode's advantage is its return less the mean of the
    others'. That cancels the problem's difficulty, which no critic could see. The return is the logarithm
    of the expected score, which still tells episodes apart when all are right, less the glimpses' cost.

    Args:
        policy: `PriorityPolicy`.
        env: From `make_vec_env`. An update has as many episodes as it has rows.
        learning_rate: A number, or a function of the share of training that remains.
        group: Episodes on each problem.
        ent_coef: The weight of the entropy bonus at first. It fades to nothing.
        contrary: Whether to reward wrong answers.
        judge: What answers. By default the environment's reasoner.
        practice: For a judge that learns, the batches between updates, with one episode on each problem.
        turns: For a portable policy, the settings that updates take in turn, at times with clutter or damage.
        **settings: Stable-Baselines3's `policy_kwargs`, `seed` and `device`.
    """

    policy: PriorityPolicy

    def __init__(
        self,
        policy: type[PriorityPolicy],
        env: VecEnv,
        learning_rate: float | Schedule = 3e-3,
        group: int = GROUP,
        ent_coef: float = 0.05,
        contrary: bool = False,
        judge: Judge | None = None,
        practice: int = 0,
        turns: Sequence[Setting] = (),
        **settings: Any,
    ) -> None:
        super().__init__(policy, env, learning_rate, support_multi_env=True, **settings)
        self.group, self.ent_coef, self.contrary, self.judge = group, ent_coef, contrary, judge
        self.practice, self._turns = practice, turns
        self._setting: Setting = env.get_attr("setting", 0)[0]
        self._setup_model()

    def _setup_model(self) -> None:
        self._setup_lr_schedule()
        self.set_random_seed(self.seed)
        build: Any = self.policy_class
        self.policy = build(self.observation_space, self.action_space, self.lr_schedule, **self.policy_kwargs)
        self.policy.to(self.device)

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 1,
        tb_log_name: str = "GroupPolicyGradient",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        total, callback = self._setup_learn(
            total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar
        )
        callback.on_training_start(locals(), globals())
        episodes = Episodes(self._setting.unrewarded, self.n_envs)
        while self.num_timesteps < total:
            callback.on_rollout_start()
            self._update_current_progress_remaining(self.num_timesteps, total)
            episodes = self._next_turn() if self._turns else episodes
            self._update(episodes)
            for _ in range(self.practice if self.judge else 0):
                with torch.no_grad():
                    self._play(episodes, 1)
                self._answer(episodes)
            if self._n_updates % (10 * log_interval) == 0:
                self.logger.dump(self.num_timesteps)
            if not callback.on_step():
                break
        callback.on_training_end()
        return self

    def _next_turn(self) -> Episodes:
        """About as many panels as other updates have episodes, but at least two problems."""
        random = np.random.default_rng([self.seed or 0, self.num_timesteps, 1])
        self._setting = disturbed(self._turns[int(random.integers(len(self._turns)))], random)
        if random.random() < _OTHER_FOVEAS:
            self._setting = randomize_fovea(self._setting, random)
        self.policy.bind_setting(self._setting)
        problems = max(self.n_envs // self.group // self._setting.dataset.shape[0], 2)
        return Episodes(self._setting.unrewarded, problems * self.group, keep=False)

    def _update(self, episodes: Episodes) -> None:
        setting, remaining = self._setting, self._current_progress_remaining
        log_probabilities, entropies = self._play(episodes, self.group)
        beliefs = self._answer(episodes)
        store, slots = episodes.store, episodes.slot
        expected = scores.expected_scores(
            setting.dataset.tasks, store.task[slots], beliefs, store.targets[slots]
        )
        used = episodes.taken.sum(1)
        cost = setting.cost * (1 + _SURCHARGE * max(2 * remaining - 1, 0))
        returns = np.log((1 - expected if self.contrary else expected).clip(0) + _FLOOR) - cost * used
        advantages = torch.as_tensor(self._advantages(returns), dtype=torch.float32, device=self.device)
        loss = -(advantages * log_probabilities + self.ent_coef * remaining * entropies).mean()
        self._update_learning_rate(self.policy.optimizer)
        self.policy.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.policy.parameters(), 1.0)
        self.policy.optimizer.step()
        self._n_updates += 1
        self.logger.record_mean("rollout/expected_score", float(expected.mean()))
        self.logger.record_mean("rollout/glimpses", float(used.mean()))
        self.logger.record_mean("train/entropy", entropies.sum().item() / max(int(used.sum()), 1))

    def _answer(self, episodes: Episodes) -> Floats:
        if self.judge:
            return self.judge(episodes, 1 - self._current_progress_remaining)
        return beliefs_of(self._setting.reasoner, episodes.sequence(episodes.rows))

    def _play(self, episodes: Episodes, group: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Play new problems. Returns each episode's sums of its actions' log probabilities and entropies."""
        random = np.random.default_rng([self.seed or 0, self.num_timesteps])
        rows = len(episodes.rows)
        problems = random.integers(problem_count(self._setting.dataset), size=rows // group)
        episodes.reset(episodes.rows, problems.repeat(group))
        totals, memory = torch.zeros(2, rows, device=self.device), None
        while (live := episodes.step < episodes.length).any():
            priorities, memory = self.policy.priorities(episodes.observe(), memory)
            actions, *terms = self.policy.choose(priorities)
            totals = totals + torch.stack(terms) * torch.as_tensor(live, device=self.device)
            episodes.advance(actions)
            self.num_timesteps += int(live.sum())
        return totals[0], totals[1]

    def _advantages(self, returns: Array) -> Array:
        """At unit spread over the batch, so that the entropy bonus weighs the same throughout."""
        groups = returns.reshape(-1, self.group)
        advantages = (groups - groups.mean(1, keepdims=True)).ravel()
        return np.asarray(advantages / (advantages.std() + 1e-3))

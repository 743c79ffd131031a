"""The batched episode core, under every environment, adapter and offline rollout."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from gap_env import scores, spaces, stepping
from gap_env.arrays import Array, Bools, Floats, Ints, Observation
from gap_env.errors import InputError
from gap_env.memo import Memo
from gap_env.perception import retina
from gap_env.reasoner import DualSequence, beliefs_of
from gap_env.setting import Setting
from gap_env.stepping import LENGTH, SLOT, STEP
from gap_env.store import make_store
from gap_env.words import word_ids

_MAX_MEMO_STEPS = 8


class Episodes:
    """Rows of independent episodes. Each visits its panels in order, with `glimpses` fixations on each.

    The only record is `where`: the locations (row, panel × glimpse, 2) that each row has fixated, and
    `taken`, which says which of them were. Glimpses are read from it when they are asked for.

    Args:
        setting: The dataset, sensor, budget, actions and reasoner.
        rows: How many episodes run side by side.
        keep: Whether a finite split that fits stays in memory. Turn it off for episodes that are used once.
    """

    def __init__(self, setting: Setting, rows: int, keep: bool = True) -> None:
        self.setting, self.rows = setting, np.arange(rows)
        self.store = make_store(setting, rows, keep)
        self._most, channels = setting.dataset.shape[:2]
        self._shape = setting.sensor.shape(channels)
        self._state = np.zeros((rows, 3), np.int64)
        self.where = np.zeros((rows, self._most * setting.glimpses, 2), np.float32)
        self.taken = np.zeros(self.where.shape[:2], np.bool_)
        self._believing = setting.reasoner is not None and (setting.reward == "dense" or setting.belief)
        self._memo = Memo(lifetime=min(setting.glimpses, _MAX_MEMO_STEPS))
        self._priors = scores.priors(setting.dataset.tasks)
        self._beliefs = np.zeros((rows, self._priors.shape[1]), np.float32)

    @property
    def slot(self) -> Ints:
        """For each row, the slot of `store` that holds its problem."""
        return self._state[:, SLOT]

    @property
    def step(self) -> Ints:
        """For each row, the glimpses spent or given up so far, over all its panels."""
        return self._state[:, STEP]

    @property
    def length(self) -> Ints:
        """For each row, the glimpses in its whole episode: panels × budget, or 0 before its first reset."""
        return self._state[:, LENGTH]

    @property
    def scanpaths(self) -> Floats:
        """A copy of `where`, with NaN for each glimpse that was not taken."""
        return np.where(self.taken[..., None], self.where, np.float32(np.nan))

    @cached_property
    def observation_space(self) -> Any:
        """The Gymnasium `Dict` space of one row's observation."""
        return spaces.observation_space(self.setting, self.store.layers)

    @cached_property
    def _extras(self) -> list[str]:
        return sorted(
            {"periphery", "peaks", "task", "size", "question", "belief"} & set(self.observation_space)
        )

    def reset(self, rows: Ints, indices: Ints) -> None:
        """Begin new episodes in some rows, and leave the others as they are.

        Args:
            rows: The numbers of those rows.
            indices: For each, the index of its problem in the dataset.
        """
        slots = self.store.fetch(rows, indices)
        stepping.begin(
            self._state, self.where, self.taken, rows, slots, self.store.panels, self.setting.glimpses
        )
        if self._believing:
            if len(rows) == len(self.rows):  # a reasoner that is in training may have changed since
                self._memo.clear()
            self._beliefs[rows] = self._priors[self.store.task[slots]]

    def advance(self, actions: ArrayLike) -> tuple[Array, Bools, int]:
        """Spend a glimpse in each unfinished row, or end its panel. A bad action changes no row.

        Args:
            actions: One for every row, finished or not, as the setting's action space has them.

        Returns:
            Each row's reward, whether each row ended on this step, and how many did.
        """
        setting, count = self.setting, len(self.rows)
        live = (self.step < self.length).nonzero()[0] if self._believing else self.rows
        rewards, ended = np.empty(count), np.empty(count, np.bool_)
        relative, targets = setting.actions == "relative", self._targets(actions)
        endings = stepping.advance(
            self._state,
            self.where,
            self.taken,
            targets,
            setting.glimpses,
            relative,
            setting.cost,
            rewards,
            ended,
        )
        if endings == stepping.NAN:
            raise InputError("An action is NaN. Actions must be numbers; those out of range are clipped.")
        if setting.reasoner is None:
            return rewards, ended, endings
        asked = live if self._believing else ended.nonzero()[0] if endings else live[:0]
        if len(asked):
            before = self._worth(scores.expected_scores, asked) if setting.reward == "dense" else None
            sequence = self.sequence(asked)
            if self._believing:
                self._memo.next_step()
                sequence = replace(sequence, memo=self._memo)
            self._beliefs[asked] = beliefs_of(setting.reasoner, sequence)
            if before is not None:
                rewards[asked] += self._worth(scores.expected_scores, asked) - before
            else:
                rewards[asked] += self._worth(scores.scores, asked) * ended[asked]
        return rewards, ended, endings

    def require_unfinished(self) -> None:
        """Raise Gymnasium's `ResetNeeded` if any row has ended, or has not begun."""
        if (self.step == self.length).any():
            raise ResetNeeded("The episode has ended, or has not begun. Call reset() before step().")

    def observe(self) -> Observation:
        """Build what the agent sees now.

        Returns:
            The observation that `GlimpseEnv` describes, in new arrays whose first axis is the row.
        """
        setting = self.setting
        observation = {"glimpse": self._read(self.rows, setting.history, True)} | self._describe_fixations()
        for key in self._extras:
            if key == "task":
                observation[key] = self.store.task[self.slot]
            elif key == "belief":
                observation[key] = self._beliefs.clip(0, 1)
            elif key == "question":
                observation[key] = np.array([word_ids(text) for text in self.store.questions[self.slot]])
            else:
                observation[key] = self.store.take(key, self._addressed())
        if setting.periphery == "retinal":
            gazes = spaces.get_gazes(observation)
            observation["periphery"] = retina.compute_retinal_views(observation["periphery"], gazes)
        return observation

    def sequence(self, rows: Ints) -> DualSequence:
        """Gather the reasoner's input: what some rows have seen so far, and where.

        Args:
            rows: The numbers of those rows.

        Returns:
            Their dual sequences, cut to the most glimpses that any of them has on a panel.
        """
        glimpses, slots = self.setting.glimpses, self.slot[rows]
        taken = self.taken[rows].reshape(len(rows), self._most, glimpses)
        used = max(int(taken.any((0, 1)).sum()), 1)
        steps = np.arange(self._most)[:, None] * glimpses + np.arange(used)
        what = self._read(rows, steps.max() + 1, False).reshape(len(rows), -1, *self._shape)
        return DualSequence(
            what[:, None] if self._most == 1 else what[:, steps],
            self.where[rows][:, steps],
            np.ascontiguousarray(taken[..., :used]),
            self.store.sizes.reshape(-1, self._most, 2)[slots],
            self.store.roles[slots],
            self.store.task[slots],
            self.store.questions[slots],
            self.setting.dataset.tasks,
            fovea=self.setting.fovea,
        )

    def follow(self, scanpaths: Floats) -> None:
        """Finish new episodes with given fixations, without asking the reasoner.

        Args:
            scanpaths: Locations (row, panel × glimpse, 2). A NaN ends its panel.
        """
        given = ~np.isnan(scanpaths).any(2).reshape(len(self.rows), self._most, -1)
        self.taken[:] = np.logical_and.accumulate(given, 2).reshape(self.taken.shape)
        self.taken &= np.arange(self.taken.shape[1]) < self.length[:, None]
        self.where[:] = np.where(self.taken[..., None], scanpaths.clip(-1, 1), 0)
        self.step[:] = self.length

    def outcome(self, rows: Ints) -> dict[str, Array]:
        """Report how some episodes ended.

        Args:
            rows: The numbers of rows that have ended.

        Returns:
            Arrays with an entry for each: `index` and `label` and, if there is a reasoner, `answer`, `score`
            and `is_success`. With `stop`, also the number of `glimpses` that were taken.
        """
        slots = self.slot[rows]
        numbers = self.setting.dataset.tasks[0].kind == "numbers"
        labels = self.store.targets if numbers else self.store.label
        outcome: dict[str, Array] = {"index": self.store.index[slots], "label": labels[slots]}
        if self.setting.stop:
            outcome["glimpses"] = self.taken[rows].sum(1)
        if self.setting.reasoner is not None:
            outcome["answer"] = self._beliefs[rows] if numbers else self._beliefs[rows].argmax(1)
            outcome["score"] = self._worth(scores.scores, rows)
            outcome["is_success"] = outcome["score"] > 0.5
        return outcome

    def infos(self, rows: Ints) -> list[dict[str, Any]]:
        """Report how some episodes ended, as Gymnasium's info dictionaries.

        Args:
            rows: The numbers of rows that have ended.

        Returns:
            The `outcome` of each, in Python's own types where a value is one number.
        """
        outcome = self.outcome(rows)
        columns = [values.tolist() if values.ndim == 1 else values for values in outcome.values()]
        return [dict(zip(outcome, row, strict=True)) for row in zip(*columns, strict=True)]

    def _describe_fixations(self) -> Observation:
        """Return the `location`, `progress` and `scanpath` of every row's observation."""
        count = len(self.rows)
        location, progress = np.empty((count, 2), np.float32), np.empty((count, 2), np.float32)
        scanpath = np.zeros((count, self.setting.glimpses, 3), np.float32)
        stepping.describe(self._state, self.where, self.taken, location, progress, scanpath)
        return {"location": location, "progress": progress, "scanpath": scanpath}

    def _worth(self, measure: Callable[..., Floats], rows: Ints) -> Floats:
        store, slots = self.store, self.slot[rows]
        return measure(
            self.setting.dataset.tasks, store.task[slots], self._beliefs[rows], store.targets[slots]
        )

    def _addressed(self) -> Ints:
        """The store's entry for the panel of each row's next action."""
        panels = np.minimum(self.step, self.length - 1) // self.setting.glimpses
        return np.asarray(self.slot * self._most + panels)

    def _read(self, rows: Ints, count: int, newest_first: bool) -> Floats:
        """`count` glimpses a row, stacked on the channel axis."""
        channels, height, width = self._shape
        total = len(rows) * count
        panels, locations = np.empty(total, np.int64), np.empty((total, 2), np.float32)
        stepping.recall(
            self._state, self.where, self.taken, rows, self.setting.glimpses, newest_first, panels, locations
        )
        glimpses = np.empty((total, channels, height, width), np.float32)
        self.store.read(panels, locations, glimpses)
        return glimpses if count == 1 else glimpses.reshape(len(rows), -1, height, width)

    def _targets(self, actions: ArrayLike) -> Floats:
        """The location, or the move, that each action stands for. A third number above 0 is a stop."""
        mode, stop, count = self.setting.actions, self.setting.stop, len(self.rows)
        shape = (count,) if mode in spaces.CHOICES else (count, 2 + stop)
        try:
            numbers = np.ascontiguousarray(actions, np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"Actions must be numbers, not {actions!r}.") from error
        if numbers.shape != shape:
            raise InputError(
                f"Expected {count} action(s) of shape {shape[1:]}, not the shape {numbers.shape}."
            )
        if numbers.ndim == 2:
            return numbers
        if (numbers != np.floor(numbers)).any():
            raise InputError(f"An action is NaN or a fraction, and {mode} actions are whole numbers.")
        choices = numbers.clip(0, spaces.CHOICES[mode] - 1).astype(np.int64)
        if mode == "grid":
            places = spaces.GRID_LOCATIONS[choices]
        elif mode == "saccade":
            places = spaces.get_gazes(self._describe_fixations()) + retina.CELL_OFFSETS[choices]
        else:
            places = np.ascontiguousarray(self.store.take("peaks", self._addressed())[self.rows, choices, :2])
        return np.column_stack([places, numbers >= spaces.CHOICES[mode]]) if stop else places

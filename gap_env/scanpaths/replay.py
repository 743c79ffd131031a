"""The agent that replays a scanpath table."""

import copy
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gap_env.agent import Agent
from gap_env.arrays import Array, Floats, Ints, Observation
from gap_env.datasets import Dataset
from gap_env.errors import InputError
from gap_env.sampling import problem_count
from gap_env.setting import Setting

if TYPE_CHECKING:
    from pandas import DataFrame

    from gap_env.scanpaths.fitting import Recording


class Replay(Agent):
    """Looks where a table says: at recorded human gaze, or at another model's fixations.

    A scanpath is cut at the budget, and one that is shorter stops early. Wherever an agent is taken, the
    name of a table's file stands for this agent.

    Args:
        table: A CSV file or a pandas table, with the columns `problem` or `file`, `panel` (if there are
            several), `order`, and `x` and `y` in pixels of the original image. If rows are eye
            tracker samples, the column `fixation` numbers their fixations.

    Example:
        >>> gap_env.evaluate("GAP-SVRT-v0", gap_env.Replay(frame), task=6)
    """

    def __init__(self, table: "str | Path | DataFrame") -> None:
        from gap_env.scanpaths.reading import Fixations  # imports pandas, which is slow

        self._table = Fixations.read(table)
        self._recordings: list[tuple[Dataset, Recording]] = []
        self.name = self._table.name
        self.notes: list[str] = []
        """What a report must add about the table, once `for_setting` has fitted it."""

    def split_scanpaths(self) -> list["Replay"]:
        """Split a table that has several scanpaths for an image, by its subject and trial columns.

        Returns:
            One agent for each subject and each repetition of an image, in order of first appearance.

        Example:
            >>> [gap_env.evaluate("GAP-SVRT-v0", agent) for agent in gap_env.Replay(frame).split_scanpaths()]
        """
        from gap_env.scanpaths.grouping import split_table

        agents = []
        for table in split_table(self._table):
            agent = copy.copy(self)
            agent._table, agent.name, agent._recordings, agent.notes = table, table.name, [], []
            agents.append(agent)
        return agents

    @property
    def problems(self) -> Ints:
        """The problems that the table has rows for, in order, once `for_setting` has fitted it."""
        return self._recordings[0][1].problems

    @property
    def sees(self) -> str:
        return "unknown (recorded)"

    def for_setting(self, setting: Setting) -> "Replay":
        fitted, budget = copy.copy(self), setting.glimpses
        fitted._recordings = [each for each in self._recordings if each[0] is setting.dataset]
        recording = fitted._recording(setting.dataset)
        fitted.stops, fitted.notes = bool((recording.lengths < budget).any()), list(recording.notes)
        if fitted.stops and not getattr(setting.reasoner, "prefixes", True):
            raise InputError(
                f"The reasoner takes exactly {budget} glimpses, and the shortest scanpath in {self.name} has "
                f"{recording.lengths.min()}. Choose a reasoner that takes any number, as the default does."
            )
        if (covered := len(recording.problems)) < (count := problem_count(setting.dataset)):
            whole = f" of the {count:,}" if setting.dataset.size else ""
            fitted.notes.append(f"There are scanpaths for {covered:,}{whole} problems in {self.name}.")
        if cut := int((recording.lengths > budget).sum()):
            fitted.notes.append(f"Scanpaths in {self.name} that were cut to {budget} glimpses: {cut:,}.")
        return fitted

    def scanpaths(self, setting: Setting, indices: Ints) -> Floats:
        """Look up some problems' fixations. A problem that has no rows raises `InputError`.

        Args:
            setting: The dataset and the budget.
            indices: The problems.

        Returns:
            Locations (problem, panel × glimpse, 2), which are NaN once a panel's scanpath has ended.
        """
        recording = self._recording(setting.dataset)
        for index in indices[~np.isin(indices, recording.problems)][:1]:
            raise InputError(f"There is no scanpath in {self.name} for {setting.dataset.origin(int(index))}.")
        return recording.scanpaths(indices, setting.glimpses)

    def choose(self, observations: Observation) -> Array:
        raise InputError(
            f"An observation does not say which problem it is of, so {self.name} cannot be replayed step by "
            "step. Give it to evaluate, render or benchmark."
        )

    def _recording(self, dataset: Dataset) -> "Recording":
        """Training asks for two splits in turn, so each is fitted once and kept."""
        from gap_env.scanpaths.fitting import fit

        for known, recording in self._recordings:
            if known is dataset:
                return recording
        if self._recordings and "file" not in self._table.rows:
            raise InputError(
                f"The problem numbers in {self.name} hold for one split only. Training needs a table that "
                "names files, and has every training and validation image."
            )
        self._recordings.append((dataset, fit(self._table, dataset)))
        return self._recordings[-1][1]


def recorded_problems(agents: Iterable[Agent]) -> Ints | None:
    """The problems that every `Replay` among these fitted agents has rows for, or `None` if there is none."""
    tables = [agent for agent in agents if isinstance(agent, Replay)]
    common = None
    for table in tables:
        common = table.problems if common is None else np.intersect1d(common, table.problems)
        if not len(common):
            raise InputError(f"No problem is in all of {', '.join(each.name for each in tables)}.")
    return common

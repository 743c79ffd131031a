"""An agent's score on a split, problem by problem."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gap_env.agent_lookup import AgentChoice
from gap_env.arrays import Floats, Ints
from gap_env.config import RolloutConfig, chosen_agent, rollout_setting
from gap_env.datasets import Dataset
from gap_env.errors import InputError, get_parameter_names, require_count
from gap_env.messages import warn
from gap_env.reasoner import beliefs_of
from gap_env.rollout import play_out
from gap_env.sampling import problem_count
from gap_env.scanpaths.replay import Replay
from gap_env.scores import Scores
from gap_env.setting import Setting, check_keywords
from gap_env.store import rows_at_once

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, repr=False)
class Evaluation(Scores):
    """One episode on each problem of a split, or on some of them. `evaluate` returns one.

    Args:
        beliefs: The reasoner's probabilities or numbers, (problem, output).
        targets: What each answer would score, or the true numbers, in the same shape.
        task: Each problem's, as an index into `tasks`.
        tasks: The dataset's.
        labels: Each problem's right answer.
        scanpaths: The locations (problem, panel × glimpse, 2). They are NaN for glimpses that were not taken.
        panels: How many each problem has.
        agent: The agent's name.
        setting: What was evaluated.
        indices: Each problem's number in the split.
        notes: What a report must add about a scanpath table, such as that it lacks some problems.
    """

    labels: Ints
    scanpaths: Floats
    panels: Ints
    agent: str
    setting: Setting
    indices: Ints
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Evaluation of {self.agent}: {self.accuracy:.2%} on {len(self.task):,} problems>"

    @property
    def glimpse_counts(self) -> Ints:
        """How many glimpses each episode took, on all its panels."""
        return np.asarray((~np.isnan(self.scanpaths[..., 0])).sum(1))

    @property
    def glimpses_used(self) -> float:
        """The mean number of glimpses on a panel, which is the budget unless the agent stops."""
        return float(self.glimpse_counts.sum() / self.panels.sum())

    def to_frame(self) -> "DataFrame":
        """Give a row for each problem.

        Returns:
            A pandas table of `index`, `task`, `label`, `answer`, `score` and `scanpath`, which is an array
            (fixation, 2) of locations. Then come `label_name` and `answer_name` and, for your own files
            or if seen problems were left out, `origin`. Where the answer is numbers, `label` and `answer`
            are arrays.
        """
        import pandas as pd  # slow to import

        numbers = self.tasks[0].kind == "numbers"
        label, answer = (self.targets, self.beliefs) if numbers else (self.labels, self.beliefs.argmax(1))
        columns: dict[str, Any] = {
            "index": self.indices,
            "task": [self.tasks[each].name for each in self.task],
            "label": list(label),
            "answer": list(answer),
            "score": self.scores,
            "scanpath": [path[~np.isnan(path[:, 0])] for path in self.scanpaths],
        }
        for name, values in () if numbers else (("label_name", label), ("answer_name", answer)):
            columns[name] = [self._name(task, value) for task, value in zip(self.task, values, strict=True)]
        if (data := self.setting.dataset).stored or data.left_out:
            columns["origin"] = [data.origin(index) for index in self.indices.tolist()]
        return pd.DataFrame(columns)

    def to_csv(self, path: str | Path) -> None:
        """Write the rows of `to_frame`, with arrays as JSON lists.

        Args:
            path: A new file.
        """
        from gap_env.tables import write_csv

        write_csv(self.to_frame(), path)

    def scanpath_table(self, path: str | Path | None = None) -> "DataFrame":
        """Give a row for each fixation, in the form that `Replay` reads.

        Args:
            path: A new CSV file to write it to as well.

        Returns:
            A pandas table of `problem`, `panel`, `order`, and `x` and `y` in pixels of the original image.
            It also has `file` if each problem is one, and otherwise the images' `checksum`.
        """
        from gap_env.scanpaths.writing import scanpath_table  # imports pandas
        from gap_env.tables import write_csv

        table = scanpath_table(self.setting.dataset, self.indices, self.scanpaths)
        if path is not None:
            write_csv(table, path)
        return table

    def plot(self, indices: Iterable[int] | None = None) -> "Figure":
        """Draw scanpaths over their problems, each with its answer.

        Args:
            indices: Rows of `to_frame`, such as `frame.query("score == 0").index[:4]`. By default the first
                four.

        Returns:
            A matplotlib figure.
        """
        from matplotlib import pyplot  # slow to import

        from gap_env.rendering.plots import plot_scanpaths

        rows = self._rows(range(min(len(self.task), 4)) if indices is None else indices)
        problems = self.indices[rows].tolist()
        return plot_scanpaths(self.setting, problems, self.scanpaths[rows], self.titles(rows), pyplot.figure)

    def heat_map(self, indices: Iterable[int] | None = None) -> "Figure":
        """Draw where the fixations gather.

        Args:
            indices: Rows of `to_frame`, to draw each over its own images. By default there is one map of
                all the problems' fixations.

        Returns:
            A matplotlib figure.
        """
        from matplotlib import pyplot

        from gap_env.rendering.heat_maps import plot_densities, plot_heat_maps

        if indices is None:
            return plot_densities({self.agent: self.scanpaths}, pyplot.figure)
        rows = self._rows(indices)
        problems, paths = self.indices[rows].tolist(), self.scanpaths[None, rows]
        return plot_heat_maps(self.setting, problems, paths, self.titles(rows), pyplot.figure)

    def titles(self, rows: Iterable[int]) -> list[str]:
        """Caption some episodes.

        Args:
            rows: Rows of `to_frame`.

        Returns:
            Each problem's number, with whether it was answered rightly, and the answer.
        """
        titles, earned = [], self.scores
        for row in rows:
            task, said = self.task[row], f"score {earned[row]:.2f}"
            if self.tasks[task].answers:
                said = self._name(task, self.beliefs[row].argmax())
                said = (
                    f"✓ {said}"
                    if earned[row] > 0.5
                    else f"✗ {said} (is {self._name(task, self.labels[row])})"
                )
            titles.append(f"{self.indices[row]}: {said}")
        return titles

    def _rows(self, indices: Iterable[int]) -> Ints:
        return _among(map(int, indices), len(self.task))

    def _name(self, task: int, answer: int) -> str:
        """A reasoner of your own may choose an answer that only another task has."""
        answers = self.tasks[task].answers
        return answers[answer] if answer < len(answers) else ""


def evaluate(
    setting: Setting | str | Dataset,
    agent: AgentChoice | None = None,
    batch: int = 256,
    progress: Callable[[int], object] | None = None,
    seed: int | None = None,
    indices: Iterable[int] | None = None,
    **arguments: Any,
) -> Evaluation:
    """Run one episode on each problem of a split, and let the reasoner answer.

    Args:
        setting: From `make_setting`; or an environment id or a dataset, to be given `arguments`.
        agent: Whatever `make_agent` takes. By default the one that the reasoner's run records.
        batch: How many episodes run side by side.
        progress: Called after each batch, with the number of problems in it.
        seed: For an agent that draws at random.
        indices: The problems to run. By default all, or those that a scanpath table has rows for.
        **arguments: The flags of `gap-env evaluate`, such as `task`, `size` and `reasoner`. The split is
            "test" by default.

    Returns:
        The answers, scores and scanpaths.

    Example:
        >>> gap_env.evaluate("GAP-SVRT-v0", "saliency", task=21, size=200).to_frame()
    """
    require_count("batch", batch)
    if not isinstance(setting, Setting):
        check_keywords(setting, arguments, [*get_parameter_names(evaluate), *RolloutConfig.get_field_names()])
    setting = rollout_setting(setting, agent, arguments)
    name, agent = chosen_agent(setting, agent, seed)
    notes: tuple[str, ...] = ()
    if indices is None and isinstance(agent, Replay):
        indices, notes = agent.problems, tuple(agent.notes)
        warn(notes)
    if indices is None and setting.dataset.size is None:
        raise InputError("This split is endless. Give a size, or evaluate on val or test.")
    count = problem_count(setting.dataset)
    chosen = np.arange(count) if indices is None else _among(indices, count)
    batch, parts = min(batch, rows_at_once(setting.dataset) or batch), []
    for start in range(0, len(chosen), batch):
        episodes = play_out(setting, agent, chosen[start : start + batch])
        store, slots = episodes.store, episodes.slot
        beliefs = beliefs_of(setting.reasoner, episodes.sequence(episodes.rows), store.index[slots])
        answered = beliefs, store.targets[slots], store.task[slots]
        parts.append((*answered, store.label[slots], episodes.scanpaths, store.panels[slots]))
        if progress:
            progress(len(slots))
    beliefs, targets, task, labels, scanpaths, panels = map(np.concatenate, zip(*parts, strict=True))
    tasks = tuple(setting.dataset.tasks)
    return Evaluation(beliefs, targets, task, tasks, labels, scanpaths, panels, name, setting, chosen, notes)


def _among(indices: Iterable[int], count: int) -> Ints:
    """The indices as an array, if there are any and all are below `count`."""
    chosen = np.array(list(indices))
    if chosen.ndim != 1 or chosen.dtype.kind not in "iu" or not 0 <= chosen.min() <= chosen.max() < count:
        raise InputError(f"Choose problems from 0 to {count - 1}, not {chosen.tolist()!r:.60}.")
    return chosen.astype(np.int64)

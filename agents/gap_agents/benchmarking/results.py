"""A grid's scores, summed up."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gap_agents.benchmarking import intervals
from gap_agents.benchmarking.baselines import NOTHING, compute_chance_scores, describe_fovea
from gap_agents.benchmarking.cells import Cell, Outcome
from gap_agents.benchmarking.fairness import OWN, caption
from gap_agents.benchmarking.grid import Entry, Grid
from gap_agents.benchmarking.intervals import Interval
from gap_env import Evaluation
from gap_env.arrays import Array
from gap_env.scores import balanced_accuracy, class_scores, majority_baseline

EVERY_TASK = "all"


@dataclass(frozen=True)
class Row:
    """The score of one agent, under one reasoner and budget, on one task or on all."""

    reasoner: str
    agent: str
    sees: str
    glimpses: int
    task: str
    problems: int
    seeds: list[float]
    """The accuracy of each."""
    accuracy: Interval
    gain: Interval | None
    """Over the baseline, with the same reasoner and budget."""
    balanced_accuracy: float
    """With every class weighing the same."""
    majority_baseline: float | None
    glimpses_used: float
    """The mean on a panel. It is below `glimpses` for an agent that stops."""
    classes: dict[str, dict[str, float]]
    """Each class's accuracy and number of problems, in a row for one task."""
    reasoner_trained_on: str
    """The policies that the reasoner was trained on, in words."""

    fovea: float | None
    """The radius in pixels beyond which the reasoner's glimpses hold nothing."""
    chance: float
    """The expected accuracy of a uniformly random answer or, for numbers, of the mean target."""
    best_blind: str
    """The blind agent with the highest accuracy, for the same reasoner, budget and task."""
    best_blind_accuracy: float
    lead: Interval | None
    """The paired gain over `best_blind`. It is `None` in that agent's own row."""

    def record(self) -> dict[str, Any]:
        """The row with each interval as three numbers."""
        record: dict[str, Any] = {}
        for name, value in vars(self).items():
            if name in ("accuracy", "gain", "lead"):
                record |= dict(zip((name, f"{name}_low", f"{name}_high"), value or (None,) * 3, strict=True))
            else:
                record[name] = value
        return record


@dataclass(frozen=True, repr=False)
class Results:
    """What `benchmark` returns.

    Args:
        title: The environment and the split.
        baseline: The agent that gains are measured against.
        rows: A score for each reasoner, agent, budget and task.
        notes: Caveats, and what was left out.
        trained_on: For each reasoner, the policies that it was trained on, in words.
        evaluations: The episodes behind the rows, by reasoner, agent and budget: one for each seed.
        fovea: The radius in pixels beyond which the benchmark's sensor reads nothing, or `None`.
        added_agents: The blind agents that were added to those that the user asked for.
    """

    title: str
    baseline: str
    rows: list[Row]
    notes: list[str]
    trained_on: dict[str, str]
    evaluations: dict[tuple[str, str, int], list[Evaluation]]
    fovea: float | None
    added_agents: list[str]

    def __repr__(self) -> str:
        shown = ["agent", "glimpses", "glimpses_used", "accuracy", "accuracy_low", "accuracy_high", "gain"]
        shown += ["lead"]
        lines = [f"{self.title}, with {describe_fovea(self.fovea)}"]
        for name in self.main_reasoners:
            table = pd.DataFrame([row.record() for row in self.select(name)])[shown]
            lines += [table.to_string(index=False, float_format="{:.3f}".format), self.caption(name)]
            lines += [self.describe_baselines(name), self.describe_views(self.select(name))]
        return "\n".join(lines)

    @property
    def agents(self) -> list[str]:
        """The agents' names. The baseline is first."""
        return list(dict.fromkeys([self.baseline, *(row.agent for row in self.rows)]))

    @property
    def main_reasoners(self) -> list[str]:
        """Those that get full tables: the first, and the agents' own if they were trained."""
        return [self.rows[0].reasoner, *[OWN] * (OWN in self.trained_on)]

    def caption(self, reasoner: str) -> str:
        """Say what a reasoner was trained on, as every table of its scores does.

        Args:
            reasoner: Its name.

        Returns:
            One sentence.
        """
        return caption(reasoner, self.trained_on[reasoner])

    def select_best_blind(self, reasoner: str | None = None) -> list[Row]:
        """Pick the overall row of the best blind agent at each budget.

        Args:
            reasoner: Its name. By default the first.

        Returns:
            One row for each budget.
        """
        return [row for row in self.select(reasoner) if row.agent == row.best_blind]

    def describe_baselines(self, reasoner: str) -> str:
        """Describe the baselines of a reasoner's scores.

        Args:
            reasoner: Its name.

        Returns:
            Sentences that give the best blind agent at each budget, and chance.
        """
        rows = self.select_best_blind(reasoner)
        scores = ", ".join(f"{row.glimpses}: {row.agent} {row.accuracy.mean:.1%}" for row in rows)
        return f"Best blind agent by glimpses, {scores}. Chance is {rows[0].chance:.1%}."

    @staticmethod
    def describe_views(rows: Iterable[Row]) -> str:
        """Return the sentence that says what each agent sees.

        Args:
            rows: Those of the agents to describe.
        """
        agents_by_view: dict[str, list[str]] = {}
        for agent, view in dict.fromkeys((row.agent, row.sees) for row in rows):
            agents_by_view.setdefault(view, []).append(agent)
        views = (f"{view} ({', '.join(agents)})" for view, agents in agents_by_view.items())
        return f"The agents see: {'; '.join(views)}."

    def select(self, reasoner: str | None = None, tasks: bool = False) -> list[Row]:
        """Pick one reasoner's rows.

        Args:
            reasoner: Its name. By default the first.
            tasks: Whether to take the rows for each task of a mix, and not the overall ones.

        Returns:
            A row for each agent and budget, and with `tasks` for each task.
        """
        name, overall = reasoner or self.rows[0].reasoner, self.rows[0].task
        return [row for row in self.rows if row.reasoner == name and (row.task != overall) == tasks]

    def summary(self) -> pd.DataFrame:
        """Give the scores as a table, as in results.csv.

        Returns:
            A row for each reasoner, agent, budget and task, with its accuracy, gain and 95% intervals.
        """
        return pd.DataFrame([row.record() for row in self.rows]).drop(columns="classes")

    def to_frame(self) -> pd.DataFrame:
        """Give every episode as a table, as in problems.csv.

        Returns:
            The rows of `Evaluation.to_frame`, after the columns `reasoner`, `agent`, `glimpses` and `seed`,
            which counts an agent's seeds or a group's runs from 0. `reasoner_trained_on` comes last.
        """
        frames = {
            (*key, seed): evaluation.to_frame().assign(reasoner_trained_on=self.trained_on[key[0]])
            for key, evaluations in self.evaluations.items()
            for seed, evaluation in enumerate(evaluations)
        }
        names = ["reasoner", "agent", "glimpses", "seed"]
        return pd.concat(frames, names=names).reset_index(names).reset_index(drop=True)


def summarise(title: str, grid: Grid, outcomes: Mapping[Cell, Outcome]) -> Results:
    """The results of a grid whose cells have been run."""
    baseline, setting, indices = next(iter(grid.groups)), grid.scorer.setting, grid.scorer.indices
    evaluations = {
        (each.reasoner, each.agent, each.glimpses): [
            outcomes[cell].evaluation(each.agent, setting, indices) for cell in each.cells
        ]
        for each in grid.entries
    }
    scores: dict[tuple[str, int], dict[str, Array]] = {}
    blind_scores: dict[tuple[str, int], dict[str, Array]] = {}
    for entry in grid.entries:
        values = np.array([seed.scores for seed in evaluations[entry.reasoner, entry.agent, entry.glimpses]])
        scores.setdefault((entry.reasoner, entry.glimpses), {})[entry.agent] = values
        if entry.sees == NOTHING:
            blind_scores.setdefault((entry.reasoner, entry.glimpses), {})[entry.agent] = values
    rows: list[Row] = []
    for entry in grid.entries:
        key = entry.reasoner, entry.glimpses
        rivals = None if entry.agent == baseline else scores[key].get(baseline)
        seeds, trained_on = evaluations[entry.reasoner, entry.agent, entry.glimpses], grid.trained_on[key[0]]
        rows += _rows(entry, seeds, scores[key][entry.agent], rivals, blind_scores[key], trained_on)
    notes = list(dict.fromkeys(grid.notes))
    return Results(
        title, baseline, rows, notes, grid.trained_on, evaluations, setting.fovea, grid.added_agents
    )


def _rows(
    entry: Entry,
    seeds: list[Evaluation],
    scores: Array,
    rivals: Array | None,
    blind_scores: Mapping[str, Array],
    trained_on: str,
) -> list[Row]:
    """Return the overall and per-task rows of `entry`. All scores are (seed, problem)."""
    chance_scores = compute_chance_scores(seeds[0])
    tasks, task, classes, rows = seeds[0].tasks, seeds[0].task, seeds[0].classes, []
    parts = [(EVERY_TASK, task >= 0)] if len(tasks) > 1 else []
    for label, part in parts + [(tasks[t].name, task == t) for t in np.unique(task)]:
        own = scores[:, part]
        gain = intervals.difference(own, rivals[:, part]) if rivals is not None else None
        blind_means = {
            name: float(values[:, part].mean(dtype=float)) for name, values in blind_scores.items()
        }
        best_blind = max(blind_means, key=blind_means.__getitem__)
        means, accuracy = own.mean(1, dtype=float).tolist(), intervals.accuracy(own)
        earned, kinds = own.mean(0), (task[part], classes[part])
        row = Row(
            entry.reasoner,
            entry.agent,
            entry.sees,
            entry.glimpses,
            label,
            own.shape[1],
            means,
            accuracy,
            gain,
            balanced_accuracy(earned, *kinds),
            majority_baseline(*kinds),
            float(np.mean([each.glimpse_counts[part].sum() / each.panels[part].sum() for each in seeds])),
            class_scores(tasks, earned, *kinds),
            trained_on,
            entry.fovea,
            float(chance_scores[part].mean(dtype=float)),
            best_blind,
            blind_means[best_blind],
            None
            if entry.agent == best_blind
            else intervals.difference(own, blind_scores[best_blind][:, part]),
        )
        rows.append(row)
    return rows

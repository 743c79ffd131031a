"""The grid of agents, budgets, seeds and reasoners."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from gap_agents.benchmarking.baselines import BLIND_AGENTS, describe_fovea, describe_view
from gap_agents.benchmarking.cells import Cell, Scorer
from gap_agents.benchmarking.fairness import training_of
from gap_env import Agent, InputError, Replay, Setting, make_agent
from gap_env.agent_lookup import own_reasoners, run_folders
from gap_env.errors import InputWarning
from gap_env.outputs import expand_path
from gap_reasoners.storage import runs

Runs = list[tuple[str, int]]
"""Agents' names or keys, each with a seed."""


@dataclass(frozen=True)
class Entry:
    """An agent, or a group of them, under one reasoner and budget."""

    reasoner: str
    agent: str
    sees: str
    glimpses: int
    cells: list[Cell]
    """One for each seed."""
    fovea: float | None
    """That of the reasoner's glimpses."""


@dataclass(frozen=True)
class Grid:
    """Every entry that a benchmark scores, and the notes on what it has left out."""

    scorer: Scorer
    groups: dict[str, Runs]
    """The first is the baseline."""
    entries: list[Entry]
    notes: list[str]
    trained_on: dict[str, str]
    """For each reasoner, the policies that it was trained on, in words."""
    added_agents: list[str]
    """The groups of the blind agents that the user did not ask for."""
    inputs: dict[Cell, tuple[Setting, Agent]] = field(default_factory=dict)
    """The setting and the agent of each cell, apart from those of per-agent reasoners."""

    @classmethod
    def of(
        cls,
        scorer: Scorer,
        named: Mapping[str, Sequence[str]],
        budgets: Sequence[int] | None,
        seeds: int,
        reasoners: Sequence[str],
        blind_agents: Sequence[str] = BLIND_AGENTS,
    ) -> "Grid":
        """Lay out a benchmark: each group of agents in `named`, at each budget, under each reasoner.

        The scorer's setting holds the first of `reasoners`, which alone must take every budget. An agent that
        draws at random is run with `seeds` seeds. Each of `blind_agents` is added, unless it is in `named`.
        """
        setting, notes = scorer.setting, _caveats(scorer.setting)
        requested = set(named)
        named = dict(named or {name: [name] for name in _usual_agents(setting, notes)})
        budgets = sorted(set(budgets or _usual_budgets(setting)))
        shortest = scorer.varied(None, budgets[0])
        blind_groups = _add_blind_agents(named, blind_agents, shortest, notes)
        grid = cls(scorer, {}, [], notes, {}, [name for name in blind_groups if name not in requested])
        for name, members in named.items():
            # An agent that draws nothing at random is run once, since another seed would repeat it.
            counts = [seeds if grid.agent(run, shortest).seeded else 1 for run in members]
            grid.groups[name] = [
                (run, seed) for run, count in zip(members, counts, strict=True) for seed in range(count)
            ]
        policies = run_folders(scorer.agents.get(run, run) for members in named.values() for run in members)
        notes += runs.notices([setting.reasoner], policies)
        for budget in budgets:
            grid._add(reasoners[0], None, scorer.varied(None, budget))
        added = {expand_path(reasoners[0]).resolve()}
        for name in (*reasoners[1:], *own_reasoners(policies)):
            if (folder := expand_path(name).resolve()) not in added:
                added.add(folder)
                grid._add_reasoner(name, budgets)
        return grid

    @property
    def cells(self) -> list[Cell]:
        """List the cells to run, each once, though several entries may share it."""
        return list(dict.fromkeys(cell for entry in self.entries for cell in entry.cells))

    def agent(self, key: str, setting: Setting, seed: int = 0) -> Agent:
        """The agent of a name or key."""
        return make_agent(self.scorer.agents.get(key, key), setting, seed)

    def _add_reasoner(self, name: str, budgets: Sequence[int]) -> None:
        other, first = self.scorer.reasoner(name), self.scorer.setting.reasoner
        self.notes.extend(runs.notices([other], []))
        seeds = {getattr(each, "data_seed", None) for each in (first, other)} - {None}
        if len(seeds) > 1 and not getattr(other, "seen", None):
            self.notes.append(
                f"{name} was trained with another data seed, which can change what is held out."
            )
        for budget in budgets:
            try:
                setting = self.scorer.varied(other, budget)
            except InputError as error:
                self.notes.append(f"Left out at {budget} glimpses: {error}")
            else:
                self._add(name, name, setting)
                if setting.fovea != self.scorer.setting.fovea:
                    self.notes.append(
                        f"{name} is scored with {describe_fovea(setting.fovea)}, since it cannot take "
                        f"fovea={self.scorer.setting.fovea}."
                    )

    def _add(self, label: str, reasoner: str | None, setting: Setting) -> None:
        self.trained_on[label] = training_of(setting.reasoner).policies
        for name, members in self.groups.items():
            try:
                agents = [self.agent(run, setting, seed) for run, seed in members]
            except InputError as error:
                self.notes.append(f"Left out {name} for {label} at {setting.glimpses} glimpses: {error}")
            else:
                self.notes.extend(note for each in agents if isinstance(each, Replay) for note in each.notes)
                cells = [Cell(reasoner, setting.glimpses, run, seed) for run, seed in members]
                self.inputs.update(
                    (cell, (setting, agent)) for cell, agent in zip(cells, agents, strict=True)
                )
                views = (describe_view(agent, setting, self.scorer.setting.sensor) for agent in agents)
                sees = "; or ".join(dict.fromkeys(views))
                self.entries.append(Entry(label, name, sees, setting.glimpses, cells, setting.fovea))


def _add_blind_agents(
    named: dict[str, Sequence[str]], blind_agents: Sequence[str], setting: Setting, notes: list[str]
) -> list[str]:
    """Add a group to `named` for each of `blind_agents` that can act in `setting`, and return their names."""
    if list(named.get("random", ["random"])) != ["random"]:
        raise InputError("Two different agents are named 'random'. Give each a name of its own.")
    names = []
    for agent in blind_agents:
        name = agent if list(named.get(agent, [agent])) == [agent] else f"{agent} (built-in)"
        try:
            make_agent(agent, setting)
        except InputError as error:
            named.pop(name, None)
            notes.append(f"Left out {agent}: {error}")
        else:
            named.setdefault(name, [agent])
            names.append(name)
    return names


def _caveats(setting: Setting) -> list[str]:
    tasks = setting.dataset.tasks
    notes = [f"Task {task.name}: {task.caveat}" for task in tasks if task.caveat]
    if tasks[0].kind == "numbers":
        notes.append("Answers are numbers, so accuracy is the mean of exp(−mean squared error / tolerance²).")
    return notes


def _usual_agents(setting: Setting, notes: list[str]) -> list[str]:
    """Those that fit the setting. A policy may have been trained with another sensor, or have moved."""
    own = getattr(setting.reasoner, "agent", "saliency")
    fitting = []
    for name in dict.fromkeys(["saliency", own, "centres", "centres-only", "learned", "grid"]):
        try:
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                sensor = make_agent(name, setting).sensor
        except InputError as error:
            notes.append(f"Left out {name}: {error}")
            continue
        if sensor in (None, setting.sensor):
            fitting.append(name)
        else:
            notes.append(f"Left out {name}, which sees through another sensor.")
    return fitting


def _usual_budgets(setting: Setting) -> list[int]:
    smaller = [budget for budget in (1, 2, 3, 5, 10) if budget < setting.glimpses and _takes(setting, budget)]
    return [*smaller[-3:], setting.glimpses]


def _takes(setting: Setting, budget: int) -> bool:
    try:
        replace(setting, glimpses=budget)
    except InputError:
        return False
    return True

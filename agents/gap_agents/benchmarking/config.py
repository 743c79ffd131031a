"""The settings of a benchmark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from gap_agents.workers import Workers
from gap_env import Agent, InputError, Reasoner, Setting
from gap_env.agent_lookup import AgentChoice, agent_name
from gap_env.config import EpisodeConfig
from gap_env.datasets.seen import Seen
from gap_env.outputs import expand_path

Agents = Mapping[str, AgentChoice | Sequence[AgentChoice]]
FileType = Literal["pdf", "svg", "png"]
Groups = dict[str, list[AgentChoice]]
"""The agents under each name in a report: one, or one for each training seed."""


@dataclass(frozen=True, kw_only=True)
class BenchmarkConfig(Workers, EpisodeConfig):
    """Which agents are compared, under which reasoners and budgets."""

    out: str | Path | None = None
    """A new folder. Without one, no file is written."""
    agents: tuple[str, ...] | Sequence[AgentChoice] | Agents | None = None
    """Names, run folders, sb3:PATH, or CSV files of scanpaths. The first is the baseline, and the blind
    agents random, grid, stationary and prior are always added. NAME=RUN,RUN,RUN groups training seeds, or
    people's scanpaths. By default saliency, the reasoner's own, centres, centres-only, and learned where it
    fits."""
    budgets: tuple[int, ...] | Sequence[int] | None = None
    """Glimpses a panel. By default --glimpses, or else the reasoner's and the three largest of 1, 2, 3, 5 and
    10 that are below it."""
    seeds: int = 3
    """For agents that draw at random."""
    reasoners: tuple[str, ...] | Sequence[str | Path | Reasoner] = ()
    """More reasoners, for the policy × reasoner table."""
    own_reasoners: bool = False
    """Also score each agent with a reasoner that is trained on that agent alone. One is trained for each
    agent and budget, into OUT/reasoners."""
    own_steps: int | None = None
    """Gradient steps for each of those. By default as many as `gap-env train` takes."""
    own_settings: Mapping[str, Any] = field(default_factory=dict)
    """Further arguments of `gap_reasoners.train` for those. With a dataset object, `env` gives the training
    problems."""
    figures: tuple[FileType, ...] = ("pdf", "png")
    """The file types in which every figure is written to OUT/figures."""
    split: str = "test"
    """train, val, test, a named test set, or 'all' for every file under --data."""
    size: int | None = None
    """The number of problems. By default 2,300, or the split if that is smaller, or all that the scanpath
    tables have."""
    resume: bool = False
    """Go on with an interrupted benchmark. Finished cells are reused unless their inputs may have changed."""

    @property
    def groups(self) -> Groups:
        """Return the agents that were asked for, as named groups. An empty or clashing group is refused."""
        given = [self.agents] if isinstance(self.agents, str | Path | Agent) else self.agents or ()
        groups: Groups = {}
        for name, members in given.items() if isinstance(given, Mapping) else map(_named, given):
            listed: list[Any] = list(members) if isinstance(members, list | tuple) else [members]
            if not listed:
                raise InputError(f"The group {name!r} has no agent.")
            if groups.setdefault(str(name), listed) != listed:
                raise InputError(f"Two different agents are named {name!r}. Give each a name of its own.")
        return groups

    @property
    def members(self) -> list[AgentChoice]:
        """The agents of all `groups`."""
        return [agent for members in self.groups.values() for agent in members]

    def setting(self, split: str, size: int | None = None, unseen_by: Sequence[Seen] = ()) -> Setting:
        """Build the setting of a split.

        Args:
            split: Its name.
            size: The number of problems. By default the whole split.
            unseen_by: The records of runs whose problems are left out.

        Returns:
            The setting, with the fovea of the stored policies if `fovea` is "auto".
        """
        return self.adopt_policy_fovea(super().setting(split, size, unseen_by), self.members)


def _named(agent: AgentChoice) -> tuple[str, Sequence[AgentChoice]]:
    """The name and the members of an agent, or of NAME=RUN,RUN."""
    if isinstance(agent, str) and "=" in agent and not expand_path(agent.removeprefix("sb3:")).exists():
        name, _, members = agent.partition("=")
        return name, members.split(",")
    return agent_name(agent), [agent]

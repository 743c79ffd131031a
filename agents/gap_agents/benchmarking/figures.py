"""A benchmark's figures, as files."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from gap_agents.benchmarking.accuracy_plot import plot_accuracy
from gap_agents.benchmarking.fairness import OWN
from gap_agents.benchmarking.results import Results
from gap_env import Evaluation
from gap_env.arrays import Floats
from gap_env.outputs import file_stem
from gap_env.rendering.figures import figure_bytes
from gap_env.rendering.heat_maps import plot_densities, plot_heat_maps
from gap_env.rendering.plots import plot_scanpaths

_SAMPLES = 4
"""A sheet shows this many problems of one panel, and as few of several panels as have this many."""


@dataclass(frozen=True)
class Picture:
    """One figure, with the content of its file in each type."""

    name: str
    caption: str
    files: dict[str, bytes]


@dataclass(frozen=True)
class Pictures:
    """All of a report's figures."""

    accuracy: list[Picture]
    """One for each of the main reasoners."""
    densities: Picture
    agents: dict[str, list[Picture]]
    """Each agent's scanpath sheet and heat maps."""

    @property
    def all(self) -> list[Picture]:
        """Every figure, in the report's order."""
        return [*self.accuracy, self.densities, *(each for own in self.agents.values() for each in own)]


def draw(results: Results, kinds: Collection[str] = ("png",)) -> Pictures:
    """Draw every figure in these file types. Fixations are those of each agent's greatest budget."""
    picture = partial(_picture, kinds)
    accuracy = [
        picture(
            "accuracy" + "-own-reasoners" * (name == OWN),
            "Accuracy with 95% intervals. Points that share a budget are moved apart sideways. "
            + results.describe_baselines(name),
            plot_accuracy(results, name),
        )
        for name in results.main_reasoners
    ]
    budgets = {row.agent: row.glimpses for row in results.select()}
    episodes = {
        name: results.evaluations[results.rows[0].reasoner, name, each] for name, each in budgets.items()
    }
    # Other blind agents are omitted, since their few fixed locations would set the shared colour scale.
    omitted = set(results.added_agents) - {results.select_best_blind()[-1].agent}
    densities = picture(
        "heat-maps",
        f"Where each agent looked, over all problems, with up to {max(budgets.values())} glimpses. "
        + results.describe_views(row for row in results.select() if row.agent not in omitted),
        plot_densities({name: _scanpaths(seeds) for name, seeds in episodes.items() if name not in omitted}),
    )
    agents = {}
    for number, (name, seeds) in enumerate(episodes.items(), 1):
        first, stem = seeds[0], file_stem(number, name)
        rows = np.arange(len(first.task))[: -(-_SAMPLES // first.setting.dataset.shape[0])]
        problems, within = first.indices[rows].tolist(), f"with up to {budgets[name]} glimpses"
        sheet = plot_scanpaths(first.setting, problems, first.scanpaths[rows], first.titles(rows))
        heat = plot_heat_maps(first.setting, problems, _scanpaths(seeds)[:, rows], list(map(str, problems)))
        pooled = f" of all {len(seeds)} seeds or members" * (len(seeds) > 1)
        agents[name] = [
            picture(f"scanpaths-{stem}", f"Scanpaths {within}, and the reasoner's answers.", sheet),
            picture(f"heat-maps-{stem}", f"The fixations{pooled} on the same problems, as heat.", heat),
        ]
    return Pictures(accuracy, densities, agents)


def _scanpaths(seeds: list[Evaluation]) -> Floats:
    return np.array([each.scanpaths for each in seeds])


def _picture(kinds: Collection[str], name: str, caption: str, figure: Figure) -> Picture:
    return Picture(name, caption, {kind: figure_bytes(figure, kind) for kind in kinds})

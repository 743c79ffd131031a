"""Draw the README's figure: accuracy on SVRT against the number of glimpses, clean and in clutter."""

from pathlib import Path

import tyro
from matplotlib.figure import Figure
from shipped_policy import CLUTTER

import gap_agents
from gap_agents.benchmarking.accuracy_plot import draw_accuracy
from gap_agents.benchmarking.baselines import describe_fovea
from gap_env.rendering.figures import styled

BUDGETS = (1, 2, 3, 5, 8)


@styled()
def main(out: Path = Path("docs/images/accuracy.png"), size: int = 690) -> None:
    """Score `size` test problems of all 23 tasks under the shipped reasoner. Bars are 95% intervals."""
    figure = Figure((8.5, 3), 130, layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, clutter in zip(panels, (0, CLUTTER), strict=True):
        results = gap_agents.benchmark(
            "GAP-SVRT-v0",
            task="all",
            agents=["saliency", "learned"],
            budgets=BUDGETS,
            clutter=clutter,
            size=size,
            seeds=1,
            workers=1,
        )
        print(results)
        lines = draw_accuracy(axes, results, results.main_reasoners[0])
        title = f"SVRT among {clutter} fragments of clutter" if clutter else "SVRT, all 23 tasks"
        axes.set(title=title, xlabel=f"Glimpses, with {describe_fovea(results.fovea)}", ylim=(44, 101))
        axes.label_outer()
    figure.legend(
        *zip(*lines, strict=True), loc="outside right center", frameon=False, fontsize=8, labelspacing=0.9
    )
    figure.savefig(out)


if __name__ == "__main__":
    tyro.cli(main)

"""What compositing costs in accuracy: one reasoner, on the same CLEVR-ART problems from both renderers."""

import tyro

from gap_agents import make_agent
from gap_agents.benchmarking import intervals
from gap_env import evaluate, make_setting
from gap_env.tables import Table


def main(reasoner: str = "shipped", size: int = 200) -> None:
    rows = []
    for task, split in (("rmts", "val"), ("rmts", "test"), ("id", "test")):
        scores = []
        for renderer in ("composite", "full"):
            setting = make_setting(
                "GAP-CLEVR-ART-v0", task, split, size=size, reasoner=reasoner, renderer=renderer
            )
            scores.append(evaluate(setting, make_agent(setting.reasoner.agent, setting)).scores[None])
        change = "{:+.1%} [{:+.1%}, {:+.1%}]".format(*intervals.difference(scores[1], scores[0]))
        rows.append([task, split, *(f"{each.mean():.1%}" for each in scores), change])
    Table(
        f"{size} problems", ["Task", "Split", "Composite", "Full", "Change, with its 95% interval"], rows
    ).print()


if __name__ == "__main__":
    tyro.cli(main)

"""How does the shipped policy do on damaged images, and in clutter beside saliency and a blind agent?"""

from collections.abc import Sequence
from dataclasses import replace

import tyro
from default_scores import TASKS

from gap_env import Setting, evaluate, make_setting
from gap_env.clutter import objection_to_clutter
from gap_env.damage import DAMAGES, Damaged
from gap_env.tables import Table

CLUTTER = 8


def accuracy(setting: Setting, agent: str) -> str:
    return f"{100 * evaluate(setting, agent, 64).accuracy:.1f}"


def main(
    agent: str = "learned", /, datasets: Sequence[str] = tuple(TASKS), split: str = "test", size: int = 300
) -> None:
    """Print accuracies (%) on `size` problems, at the default fovea and budget."""
    rows = []
    for name in datasets:
        clean = make_setting(f"GAP-{name}-v0", TASKS[name][0], split, size=size)
        damaged = [replace(clean, dataset=Damaged(clean.dataset, kind)) for kind in DAMAGES]
        rows.append([name, *(accuracy(setting, agent) for setting in (clean, *damaged))])
        for policy in (agent, "saliency", "prior"):
            takes_clutter = not objection_to_clutter(clean.dataset)
            rows[-1].append(accuracy(replace(clean, clutter=CLUTTER), policy) if takes_clutter else "")
    header = ["clean", *DAMAGES, *(f"{policy}, clutter" for policy in (agent, "saliency", "prior"))]
    Table(f"Damage and clutter, with {agent}", ["Dataset", *header], rows).print()


if __name__ == "__main__":
    tyro.cli(main)

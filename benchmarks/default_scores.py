"""How far apart are blind, saliency and learned policies at each environment's default arguments?

python benchmarks/default_scores.py scores     # on the test splits
python benchmarks/default_scores.py budgets    # applies the rule for default budgets
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Literal

import tyro

from gap_env import Setting, evaluate, make_setting
from gap_env.tables import Table

TASKS = {
    "SVRT": ("all", 4_600),
    "SVRT-OOD": (None, 2_600),
    "ART": ("all", 800),
    "CLEVR-ART": ("all", 600),
    "RAVEN": ("all", 700),
    "CVR": ("all", 1_100),
    "BongardLOGO": ("ff", 600),
    "VQA": (None, 1_000),
    "CoPhy": ("all", 150),
}
"""For each dataset, the tasks that are scored and the number of problems."""
AGENTS = ("learned", "saliency", "prior", "grid", "random", "stationary")
DEVELOPMENT_SPLITS = {"SVRT-OOD": ("irregular", "filled", "lines", "rectangles"), "CLEVR-ART": ("test",)}
"""They are drawn with another data seed than the problems that are scored."""
BUDGET_TOLERANCE = 2.0
"""Points by which `learned` at the default budget may trail its score with twice as many glimpses."""


def load_setting(name: str, split: str, fraction: float) -> Setting:
    task, size = TASKS[name]
    return make_setting(f"GAP-{name}-v0", task, split, size=round(size * fraction))


def load_development_settings(name: str, fraction: float) -> list[Setting]:
    """Return the val split or, where that lacks the held-out shapes, fresh draws that have them."""
    if name not in DEVELOPMENT_SPLITS:
        return [load_setting(name, "val", fraction)]
    (task, size), splits = TASKS[name], DEVELOPMENT_SPLITS[name]
    size = round(size * fraction / len(splits))
    return [make_setting(f"GAP-{name}-v0", task, split, size=size, data_seed=1) for split in splits]


def find_budget(settings: list[Setting]) -> tuple[int, dict[int, float]]:
    """Return the default budget by the rule, and the accuracy (%) of `learned` at each budget tried."""
    scores = {}

    @cache
    def measure(glimpses: int) -> float:
        results = [evaluate(replace(setting, glimpses=glimpses), "learned") for setting in settings]
        scores[glimpses] = 100 * sum(result.accuracy for result in results) / len(results)
        return scores[glimpses]

    # One glimpse and two can both be at chance, so the search goes down from a budget that suffices.
    budget = settings[0].glimpses
    while measure(budget) < measure(2 * budget) - BUDGET_TOLERANCE:
        budget += 1
    while budget > 1 and measure(budget - 1) >= measure(2 * budget - 2) - BUDGET_TOLERANCE:
        budget -= 1
    return budget, dict(sorted(scores.items()))


def main(
    table: Literal["scores", "budgets"], /, datasets: Sequence[str] = tuple(TASKS), fraction: float = 1.0
) -> None:
    """Print one table. `fraction` scales the number of problems."""
    rows = []
    for name in datasets:
        if table == "budgets":
            settings = load_development_settings(name, fraction)
            budget, scores = find_budget(settings)
            tried = ", ".join(f"{glimpses}: {score:.1f}" for glimpses, score in scores.items())
            rows.append([name, str(settings[0].glimpses), str(budget), tried])
        else:
            setting = load_setting(name, "test", fraction)
            accuracies = [f"{100 * evaluate(setting, agent).accuracy:.1f}" for agent in AGENTS]
            rows.append([name, f"{setting.fovea:g}", str(setting.glimpses), *accuracies])
    columns = (
        ["Default", "By the rule", "Accuracy (%)"] if table == "budgets" else ["Fovea", "Glimpses", *AGENTS]
    )
    Table(table.capitalize(), ["Dataset", *columns], rows).print()


if __name__ == "__main__":
    tyro.cli(main)

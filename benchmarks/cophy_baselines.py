"""Does a CoPhy reasoner predict D better than holding C still, and better than replaying B?"""

import sys
from dataclasses import replace

import numpy as np
import tyro

from gap_agents import AimError, make_agent
from gap_env import evaluate, make_setting
from gap_env.scores import squared_errors
from gap_env.tables import Table


def main(run: str = "shipped", /, split: str = "test") -> None:
    """Print each task's mean squared error in locations. The baselines are given the true positions.

    Exits with 1 unless the reasoner beats both on every task, with each of three agents.
    """
    setting = make_setting("GAP-CoPhy-v0", "all", split, size=300, reasoner=run)
    result = evaluate(setting, make_agent(setting.reasoner.agent, setting))
    off_centre = AimError(make_agent("centres-only", setting), 2, setting.dataset.shape[2:])
    agents = {
        "its own agent": result.beliefs,
        "centres-only, 2 px off": evaluate(setting, off_centre).beliefs,
        "saliency": evaluate(replace(setting, glimpses=20), make_agent("saliency", setting), 64).beliefs,
    }
    baselines = [setting.dataset.baselines(index) for index in range(len(result.task))]
    answers = agents | {name: np.array([each[name].ravel() for each in baselines]) for name in baselines[0]}
    errors = np.array([squared_errors(each, result.targets) for each in answers.values()])
    rows, leads = [], []
    for number, task in enumerate(result.tasks):
        own = errors[:, result.task == number]
        ours, others = np.split(own, [len(agents)])
        gains = others[others.mean(1).argmin()] - ours[ours.mean(1).argmax()]
        leads.append(gains.mean() / (gains.std() / len(gains) ** 0.5))
        rows.append([task.name, *(f"{1000 * error:.1f}" for error in own.mean(1)), f"{leads[-1]:.1f}"])
    Table("Mean squared error × 1000", ["Task", *answers, "Least lead in standard errors"], rows).print()
    sys.exit(bool(min(leads) <= 0))


if __name__ == "__main__":
    tyro.cli(main)

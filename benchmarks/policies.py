"""Train policies from scratch under the shipped reasoner, and score them on SVRT's test split.

OMP_NUM_THREADS=1 python benchmarks/policies.py default stop
"""

import tempfile
import time

import numpy as np
import tyro

import gap_agents
import gap_env
from gap_env import evaluate, make_setting
from gap_env.tables import Table

SVRT = "GAP-SVRT-v0"
RUNS = {
    "default": {"task": "1,5,20"},
    "stop": {"task": "all", "val_size": 12, "glimpses": 8, "stop": True, "cost": 0.012},
    "contrary": {"task": "1,5,20", "portable": True, "contrary": True},
    "ppo": {"task": 1, "algo": "ppo", "steps": 100_000},
    "dqn": {"task": 1, "algo": "dqn", "steps": 40_000},
}
BLIND_AGENTS = ("prior", "grid", "random", "stationary")


def main(
    names: tyro.conf.Positional[tuple[str, ...]], seeds: int = 3, size: int = 2_300, split: str = "test"
):
    rows = []
    for name in names:
        flags, results = RUNS[name], []
        setting = make_setting(SVRT, flags["task"], split, size=size, glimpses=flags.get("glimpses"))
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                start = time.process_time()
                agent = gap_agents.train(SVRT, out=folder, seed=seed, **flags)
                seconds, result = time.process_time() - start, evaluate(setting, agent)
            whole = evaluate(setting, Tireless(agent)) if agent.stops else result
            results.append((100 * result.accuracy, result.glimpses_used, 100 * whole.accuracy, seconds))
        saliency, *blind = (100 * evaluate(setting, name).accuracy for name in ("saliency", *BLIND_AGENTS))
        scripted = [f"{saliency:.1f}", f"{max(blind):.1f}"]
        rows.append(
            [
                name,
                *(", ".join(f"{each:.1f}" for each in column) for column in np.transpose(results)),
                *scripted,
            ]
        )
        header = ["Run", "Accuracy", "Glimpses", "Never stopping", "Seconds", "saliency", "Best blind"]
        Table("By seed", header, rows).print()


class Tireless(gap_env.Agent):
    """The same policy, with every stop overruled."""

    def __init__(self, agent):
        self.agent, self.periphery, self.sees_belief = agent, agent.periphery, agent.sees_belief

    def for_setting(self, setting):
        return Tireless(self.agent.for_setting(setting))

    def choose(self, observations):
        return self.agent.choose(observations)[:, :2]


if __name__ == "__main__":
    tyro.cli(main)

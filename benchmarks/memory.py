"""Resident memory over a million environment steps, in a single and in a vector environment.

    python benchmarks/memory.py [--reasoner RUN] [--glimpses N] [--steps N]

Every episode is a new generated problem, and ends with the reasoner's answer.
"""

import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import psutil
import tyro

READINGS = 10
ROWS = 250


def watch(name: str, step: Callable[[], object], calls: int, steps: int) -> None:
    started, readings = time.process_time(), []
    for _ in range(READINGS):
        for _ in range(calls // READINGS):
            step()
        readings.append(psutil.Process().memory_info().rss / 2**20)
    print(f"{name}, MiB after each {steps // READINGS:,} steps:", *(f"{each:.1f}" for each in readings))
    print(
        f"  {readings[-1] - readings[0]:+.1f} MiB since the first, in {time.process_time() - started:.0f} s"
    )


def main(
    env: str = "GAP-SVRT-v0", reasoner: str = "shipped", glimpses: int | None = None, steps: int = 1_000_000
) -> None:
    arguments: dict[str, Any] = {"reasoner": reasoner, "glimpses": glimpses}
    random, single = np.random.default_rng(0), gym.make(f"gap_env:{env}", **arguments)
    single.reset(seed=0)

    def step() -> None:
        if single.step(random.uniform(-1, 1, 2).astype(np.float32))[2]:
            single.reset()

    watch("Single", step, steps, steps)
    vector = gym.make_vec(env, ROWS, **arguments)
    vector.reset(seed=0)
    watch(f"{ROWS} rows", lambda: vector.step(random.uniform(-1, 1, (ROWS, 2))), steps // ROWS, steps)


if __name__ == "__main__":
    tyro.cli(main)

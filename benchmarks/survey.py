"""CPU time of every dataset, interface, sensor, agent, core and command, at two sizes, and of start-up."""

import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, Literal, get_args

import gymnasium as gym
import numpy as np
import torch
import tyro

from gap_agents import AGENTS, make_agent, make_vec_env
from gap_cli.main import main as command
from gap_env import InputError, Setting, evaluate, make_setting
from gap_env.perception.sensors import SENSORS
from gap_env.reasoner import SHIPPED_FOR
from gap_env.registry import SALIENCY_MAPS
from gap_env.rollout import play_out
from gap_env.tables import Table
from gap_reasoners.architectures import CORES
from gap_reasoners.network import Network
from gap_reasoners.presets import PRESETS
from gap_reasoners.spec import NetworkSpec
from gap_reasoners.training.batches import Batches
from gap_reasoners.training.optimiser import JointOptimiser

SVRT = "GAP-SVRT-v0"
Part = Literal["datasets", "interfaces", "sensors", "agents", "cores", "commands", "start"]
Work = Callable[[int], Callable[[], object]]


def row(name: str, work: Work, usual: int, unit: float) -> list[str]:
    """Time for each item, after a call that fills the caches. `work` prepares a job of a size."""
    times = []
    for size in (2, usual, 10 * usual):
        job, start = work(size), time.process_time()
        job()
        times.append((time.process_time() - start) / size / unit)
    return [name, *(f"{each:,.2f}" if each < 100 else f"{each:,.0f}" for each in times[1:])]


def datasets() -> Table:
    def work(env: str, size: int) -> Callable[[], object]:
        setting = make_setting(env, "all" if env != "GAP-CoPhy-v0" else None, "test", size=size)
        return lambda: evaluate(setting, make_agent(setting.reasoner.agent, setting))

    envs = SHIPPED_FOR
    rows = []
    for env in envs:
        work(env, 300)()  # sprites and simulations
        rows.append(row(env, lambda size, env=env: work(env, size), 30, 1e-3))
    return Table("Generate, glimpse and answer: ms a problem", ["", "30 problems", "300"], rows)


def interfaces() -> Table:
    def episode(env: Any, rows: int) -> str:
        """The median after a first one, with random actions. A batch's rows all end together."""
        random, times = np.random.default_rng(3), []
        for _ in range(2 if rows else 10):
            start = time.process_time()
            env.reset()
            shape = (rows, 2) if rows else (2,)
            while not np.any(env.step(random.uniform(-1, 1, shape).astype(np.float32))[2]):
                pass
            times.append(time.process_time() - start)
        return f"{1e3 * np.median(times[1:]) / (rows or 1):,.1f}"

    rows = [
        [
            name,
            episode(gym.make(name, split="test"), 0),
            *(episode(gym.make_vec(name, size, split="test"), size) for size in (8, 80)),
            episode(make_vec_env(name, 80, split="test"), 80),
            episode(gym.make_vec(name, 8, split="test", reward="dense"), 8),
        ]
        for name in SHIPPED_FOR
    ]
    headings = ["", "gym.make", "make_vec, 8 rows", "80", "SB3 adapter, 80", "Dense reward, 8"]
    return Table("An episode with all defaults: ms a row", headings, rows)


def sensors() -> Table:
    def work(name: str, size: int) -> Callable[[], object]:
        image = np.random.default_rng(1).integers(256, size=(3, 128, 128), dtype=np.uint8)
        return lambda: SENSORS[name]().glimpse(image, np.random.default_rng(2).uniform(-1, 1, (size, 2)))

    rows = [row(name, lambda size, name=name: work(name, size), 15, 1e-6) for name in SENSORS]
    return Table("Sensors on colour noise: µs a glimpse", ["", "15 glimpses", "150"], rows)


def agents() -> Table:
    base, rows = make_setting(SVRT, "all", "test", data_seed=11), []

    def work(name: str, size: int) -> Callable[[], object]:
        agent = make_agent(name, base)
        return lambda: play_out(base, agent, np.arange(size))

    for name in dict.fromkeys([*AGENTS, *SALIENCY_MAPS]):
        try:
            rows.append(row(name, lambda size, name=name: work(name, size), 23, 1e-3))
        except InputError:
            rows.append([name, "not installed", ""])
    return Table("Agents on SVRT, with generation: ms an episode", ["", "23 episodes", "230"], rows)


def cores() -> Table:
    data = make_setting(SVRT, "all", reasoner=None).dataset
    preset = PRESETS["relational"](data, None)
    setting = Setting(data, preset.sensor, preset.glimpses)

    def work(name: str, size: int) -> Callable[[], object]:
        network = Network(NetworkSpec.of(preset.encoder, CORES[name](), setting))
        schedule = replace(preset.schedule, batch=size)
        network.encoder.begin()
        batch = Batches(network, setting, make_agent(preset.agent, setting), size, 0, False).shuffled(0)
        learner = JointOptimiser([network], [schedule], schedule)
        learner.update(0, *batch, 0.5)
        return lambda: learner.update(0, *batch, 0.5)

    rows = [
        row(name, lambda size, name=name: work(name, size), 32, 1e-3) for name in CORES if name != "language"
    ]
    return Table("A training step on SVRT: ms a problem", ["", "Batch 32", "320"], rows)


def commands() -> Table:
    lines = {
        "generate --size N": (100, "generate {env} --task all --size {n} --out {out}"),
        "evaluate --size N": (100, "evaluate {env} --task all --size {n}"),
        "benchmark --size N": (
            10,
            "benchmark {env} --size {n} --budgets 5 --seeds 1 --workers 1 --out {out}",
        ),
        "train --steps N": (20, "train {env} --steps {n} --val-size 32 --out {out}"),
        "train-agent --steps N": (
            2_048,
            "train-agent {env} --glimpses 5 --steps {n} --val-size 32 --out {out}",
        ),
        "render --episodes N": (1, "render {env} --glimpses 5 --episodes {n} --out {out}.mp4"),
    }
    numbers = count()

    def run(line: str, size: int, folder: str) -> None:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            assert command(line.format(env=SVRT, n=size, out=Path(folder, str(next(numbers)))).split()) == 0

    with tempfile.TemporaryDirectory() as folder:
        rows = [
            [*row(name, lambda size, line=line: lambda: run(line, size, folder), usual, 1e-3), f"{usual:,}"]
            for name, (usual, line) in lines.items()
        ]
    return Table(
        "Commands on SVRT, without start-up: ms for each of N", ["", "N", "10 N", "Where N is"], rows
    )


def start() -> Table:
    lines = [
        "list",
        f"evaluate {SVRT} --size 10",
        f"render {SVRT} --out OUT.png",
        f"train {SVRT} --steps 2 --val-size 4 --out OUT",
        f"train-agent {SVRT} --glimpses 3 --steps 0 --val-size 4 --out OUT",
        f"benchmark {SVRT} --size 10 --budgets 5 --seeds 1 --workers 1 --out OUT",
    ]
    # A child's own maximum from the kernel would include the memory of this process at the fork.
    code = (
        "import re, sys; from gap_cli.main import main; assert main() == 0\n"
        "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )

    def run(line: str, out: Path) -> tuple[float, float]:
        """Seconds and MiB. Compiled kernels are kept beside `out`."""
        words, before = line.replace("OUT", str(out)).split(), sum(os.times()[2:4])
        variables = os.environ | {"NUMBA_CACHE_DIR": str(out.with_name("kernels"))}
        printed = subprocess.run(
            [sys.executable, "-c", code, *words], env=variables, capture_output=True, check=True
        ).stdout
        return sum(os.times()[2:4]) - before, int(printed.split()[-1]) / 1024

    rows = []
    for line in lines:
        with tempfile.TemporaryDirectory() as folder:
            (first, _), (again, memory) = (run(line, Path(folder, name)) for name in ("first", "again"))
        rows.append([line.split()[0], f"{first:.1f}", f"{again:.1f}", f"{memory:,.0f}"])
    return Table("The smallest run of a command", ["", "First run, s", "Later, s", "Peak MiB"], rows)


def main(parts: tuple[Part, ...] = get_args(Part)) -> None:
    """Print a table for each part. `start` needs Linux."""
    torch.set_num_threads(1)
    for part in parts:
        globals()[part]().print()


if __name__ == "__main__":
    tyro.cli(main)

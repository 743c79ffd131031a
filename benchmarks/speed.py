"""Every speed target, each beside its yardstick in one run, on one thread and in CPU time unless stated."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import count, cycle
from pathlib import Path
from typing import Any, Literal

import cv2
import gymnasium as gym
import numpy as np
import torch
import tyro
from ap_gym.envs import image as ap_image
from ap_gym.envs.image_classification import ImageClassificationEnv, ImageClassificationVectorEnv
from matplotlib.cbook import get_sample_data
from PIL import Image

from gap_agents import SaliencyAgent, make_agent
from gap_agents.learned.algorithms import ALGORITHMS
from gap_agents.learned.spec import PolicySpec
from gap_agents.learned.training import build_model
from gap_env import Setting, make_setting
from gap_env.datasets import load_dataset
from gap_env.perception.sensors import LogPolarFine, MultiScale
from gap_env.tables import Table
from gap_reasoners.network import Network
from gap_reasoners.presets import PRESETS
from gap_reasoners.spec import NetworkSpec
from gap_reasoners.training.batches import Batches
from gap_reasoners.training.optimiser import JointOptimiser

ENV, GLIMPSES = "GAP-SVRT-v0", 15
STORED = {"task": "all", "split": "test", "size": 2_300, "data_seed": 11}
EPISODE_RATE = """
import gymnasium, speed
envs = gymnasium.make_vec(speed.ENV, 256)
print(speed.step_rate(envs, 256) / envs.unwrapped.setting.glimpses)
"""
Part = Literal["perception", "steps", "reasoning", "training", "start"]
Rows = list[list[str]]
Clock = Callable[[], float]


def seconds(work: Callable[[], object], least: float = 0.3, clock: Clock = time.process_time) -> float:
    """For one call: the median of three timings, after one to warm up."""
    timings = []
    for _ in range(4):
        start, calls = clock(), 0
        while not calls or clock() - start < least:
            work()
            calls += 1
        timings.append((clock() - start) / calls)
    return float(np.median(timings[1:]))


def row(
    work: str, ours: str, yardstick: str, ratio: float, unit: str, least: float = 0, most: float = np.inf
) -> list[str]:
    target = f"at least {least}" if least else f"at most {most}"
    return [work, ours, yardstick, f"{ratio:.1f}{unit}", target, "yes" if least <= ratio <= most else "NO"]


def stored_images() -> Any:
    data = load_dataset(ENV, **STORED)
    return np.array([data.problem(index).panels[0] for index in range(STORED["size"])])


def perception() -> Rows:
    images, agent, sensor = stored_images(), SaliencyAgent(), MultiScale()
    plane, endless, indices = images[0, 0].astype(np.float32) / 255, load_dataset(ENV, "all"), count()
    blur = seconds(lambda: [cv2.GaussianBlur(plane, (7, 7), 1.4) for _ in range(100)]) / 100
    look = seconds(
        lambda: [sensor.glimpse(image, agent.plan(image, GLIMPSES)).size for image in images]
    ) / len(images)
    draw = seconds(lambda: [endless.problem(next(indices)).label for _ in range(2_300)]) / 2_300
    photo = np.asarray(Image.open(get_sample_data("grace_hopper.jpg")).resize((128, 128)))
    photo, fine = np.ascontiguousarray(photo.transpose(2, 0, 1)), LogPolarFine()
    places = np.random.default_rng(0).uniform(-1, 1, (GLIMPSES, 2)).astype(np.float32)
    dense = seconds(lambda: fine.glimpse(photo, places)) / GLIMPSES
    return [
        row(work, f"{ours * 1e6:.0f} µs", f"one blur, {blur * 1e6:.1f} µs", ours / blur, " blurs", most=most)
        for work, ours, most in (
            ("Saliency, 15 fixations and glimpses", look, 5),
            ("SVRT generation", draw, 15),
            ("log-polar-fine on a colour photograph, a glimpse", dense, 1.5),
        )
    ]


def step_rate(env: Any, rows: int | None, clock: Clock = time.process_time) -> float:
    """Steps a second over whole episodes, counting the time of resets and not counting them as steps."""
    env.action_space.seed(0)
    actions = cycle([env.action_space.sample() for _ in range(61)])
    env.reset(seed=0)

    def episode() -> None:
        while True:
            _, _, terminated, truncated, _ = env.step(next(actions))
            if terminated[0] or truncated[0] if rows else terminated or truncated:
                break
        if rows:
            env.step(next(actions))
        else:
            env.reset()

    if getattr(env.unwrapped, "setting", None) and env.unwrapped.setting.dataset.size:
        for index in range(0, STORED["size"], rows or 1):  # so that the problems are stored ones
            env.reset(options={"index": (index + np.arange(rows)) % STORED["size"] if rows else index})
    step_count = env.unwrapped.setting.glimpses if hasattr(env.unwrapped, "setting") else GLIMPSES
    return (rows or 1) * step_count / seconds(episode, clock=clock)


def steps() -> Rows:
    images = stored_images()[:, 0]

    class Stored(ap_image.ImageClassificationDataset):
        def _get_num_classes(self) -> int:
            return 2

        def _get_num_channels(self) -> int:
            return 1

        def _get_length(self) -> int:
            return len(images)

        def _get_data_point_batch(self, indices: Any) -> Any:
            return images[indices], indices % 2

    config = ap_image.ImagePerceptionConfig(Stored(), (15, 15), step_limit=GLIMPSES, prefetch=False)
    rows = []

    def compare(work: str, ours: float, theirs: float, least: float) -> None:
        rows.append(row(work, f"{ours:,.0f}/s", f"ap-gym, {theirs:,.0f}/s", ours / theirs, "×", least))

    ours = step_rate(gym.make(ENV, sensor="crop", reasoner=None, **STORED), None)
    compare("Single step, crop", ours, step_rate(ImageClassificationEnv(config), None), 20)
    for size in (64, 256, 1024):
        peer = ImageClassificationVectorEnv(size, config)
        before = step_rate(peer, size)
        rates = [
            (sensor, step_rate(gym.make_vec(ENV, size, sensor=sensor, reasoner=None, **STORED), size), least)
            for sensor, least in (("crop", 80), ("multi-scale", 40), ("log-polar", 40))
        ]
        rates.append(("all defaults, with the reasoner", step_rate(gym.make_vec(ENV, size), size), 2))
        theirs = max(before, step_rate(peer, size))  # so that one slow moment of a shared host flatters none
        for name, ours, least in rates:
            compare(f"{size} envs, {name}", ours, theirs, least)
    return rows


def reasoning() -> Rows:
    """With all defaults. Threads are compared by the wall clock, so they need two idle cores."""
    size, rates = 256, []
    for threads in (2, 1):
        torch.set_num_threads(threads)
        rates.append(step_rate(gym.make_vec(ENV, size), size, time.perf_counter))
    two, one = rates
    final, dense = (step_rate(gym.make_vec(ENV, size, reward=kind), size) for kind in ("final", "dense"))
    return [
        row(
            "256 envs, all defaults, two threads", f"{two:,.0f}/s", f"one, {one:,.0f}/s", two / one, "×", 1.6
        ),
        row(
            "The same, dense reward",
            f"{dense:,.0f}/s",
            f"final, {final:,.0f}/s",
            final / dense,
            "× the time",
            most=2,
        ),
    ]


def compare_with_checkout(checkout: Path) -> Rows:
    """Time whole default episodes here and in `checkout`, in turns. Each keeps its best of two processes."""
    roots, rates = (Path(__file__).parents[1], checkout.resolve()), [0.0, 0.0]
    for index in (0, 1, 0, 1):
        packages = [roots[index] / name for name in ("", "reasoners", "agents", "scripts", "benchmarks")]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, packages)), "OMP_NUM_THREADS": "1"}
        output = subprocess.check_output(
            [sys.executable, "-c", EPISODE_RATE], env=environment, cwd=roots[index]
        )
        rates[index] = max(rates[index], float(output))
    ours, theirs = rates
    return [
        row(
            "Episodes, 256 envs, all defaults",
            f"{ours:,.0f}/s",
            f"checkout, {theirs:,.0f}/s",
            ours / theirs,
            "×",
            4,
        )
    ]


def sample_rate(model: str) -> float:
    data = load_dataset(ENV, size=200)
    preset = PRESETS[model](data, None)
    setting = Setting(data, preset.sensor, GLIMPSES)
    network, schedule = Network(NetworkSpec.of(preset.encoder, preset.core, setting)), preset.schedule
    network.encoder.begin()
    batch = Batches(network, setting, make_agent(preset.agent, setting), schedule.batch, 0, True).shuffled(0)
    learner = JointOptimiser([network], [schedule], schedule)
    return schedule.batch / seconds(lambda: learner.update(0, *batch, 0.5))


def training() -> Rows:
    ours, paper = sample_rate("relational"), sample_rate("paper")
    rows = [
        row(
            "Reasoner training, samples",
            f"{ours:,.0f}/s",
            f"paper preset, {paper:.0f}/s",
            ours / paper,
            "×",
            20,
        )
    ]
    setting = make_setting(ENV, actions="peaks", reasoner=None, fovea=None)
    model = build_model(PolicySpec.of("ppo", setting), setting, ALGORITHMS["ppo"].rate, 0).learn(4_096)
    envs, spent = model.get_env(), [0.0]
    assert envs is not None

    def timed(step: Callable[[], Any]) -> Any:
        spent[0] -= time.process_time()
        result = step()
        spent[0] += time.process_time()
        return result

    envs.step_wait = partial(timed, envs.step_wait)
    start = time.process_time()
    model.learn(30_720)
    total = time.process_time() - start
    work = "Environment's share of default PPO, no reasoner"
    return [
        *rows,
        row(work, f"{spent[0]:.2f} s", f"all of it, {total:.1f} s", 100 * spent[0] / total, "%", most=10),
    ]


def start() -> Rows:
    def run(code: str) -> float:
        timings = []
        for _ in range(3):
            before = os.times()
            subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(tempfile.gettempdir()))
            timings.append(sum(os.times()[2:4]) - sum(before[2:4]))
        return min(timings)

    ours = run(f"import gap_env, gymnasium; env = gymnasium.make('{ENV}'); env.reset(); env.step([0, 0])")
    theirs = run("import gymnasium, torch")
    return [
        row(
            "Import and first step",
            f"{ours:.2f} s",
            f"gymnasium and torch, {theirs:.2f} s",
            ours / theirs,
            "×",
            most=2,
        )
    ]


def main(
    parts: tuple[Part, ...] = ("perception", "steps", "reasoning", "training", "start"),
    released: Path | None = None,
) -> None:
    """Exits with 1 if a target is missed. `released` is a checkout of e45c4ba, to compare with."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    rows = [each for part in parts for each in globals()[part]()]
    rows += compare_with_checkout(released) if released else []
    Table("Speed", ["Work", "Ours", "Yardstick", "Ratio", "Target", "Met"], rows).print()
    sys.exit(any(each[-1] == "NO" for each in rows))


if __name__ == "__main__":
    tyro.cli(main)

"""What large images and many files cost GAP-Folder-v0: the time of a step, and memory.

python benchmarks/large_images.py steps|memory SCRATCH_FOLDER
"""

import subprocess
import sys
import time
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import cv2
import gymnasium as gym
import numpy as np

from gap_agents import make_agent
from gap_env import make_setting
from gap_env.perception.sensors import MultiScale, Sensor
from gap_env.rollout import glimpse

ENV = "GAP-Folder-v0"
SENSORS: dict[str, str | Sensor] = {name: name for name in ("log-polar-fine", "multi-scale", "crop")} | {
    "multi-scale to 1,024 pixels": MultiScale((16, 32, 64, 256, 1024), 16)
}


def photos(root: Path, side: int) -> Path:
    """Two classes of one colour JPEG each, with no blank pixel for a sensor to skip."""
    for label in range(2):
        (folder := root / str(side) / str(label)).mkdir(parents=True)
        coarse = np.random.default_rng(label).integers(32, 256, (side // 8, side // 8, 3), np.uint8)
        cv2.imwrite(str(folder / "photo.jpg"), cv2.resize(coarse, (side, side)))
    return root / str(side)


def costs(data: Path, sensor: str | Sensor) -> tuple[float, float]:
    """Microseconds for a step at a random place, and for a reset to a decoded image: the best of 5."""
    env, random = gym.make(ENV, data=data, split="all", sensor=sensor, glimpses=100), np.random.default_rng(0)
    stepping, resetting = [], []
    for number in range(7):
        actions, started = random.uniform(-1, 1, (100, 2)).astype(np.float32), time.process_time()
        env.reset(options={"index": number % 2})
        begun = time.process_time()
        for action in actions:
            env.step(action)
        stepping.append((time.process_time() - begun) / len(actions))
        resetting.append(begun - started)
    return min(stepping[2:]) * 1e6, min(resetting[2:]) * 1e6


def steps(root: Path) -> None:
    small, large = photos(root, 128), photos(root, 4096)
    print("| Sensor | Step, 128 | Step, 4,096 | Ratio | Reset, 128 | Reset, 4,096 |\n" + "|---" * 6 + "|")
    for name, sensor in SENSORS.items():
        (a, c), (b, d) = costs(small, sensor), costs(large, sensor)
        print(f"| {name} | {a:.0f} µs | {b:.0f} µs | {b / a:.2f} | {c:,.0f} µs | {d:,.0f} µs |")
    _child("rollout", large)


def rollout(data: Path) -> None:
    setting = make_setting(ENV, data=data, split="all", sensor="multi-scale")
    agent, started = make_agent("saliency", setting), time.process_time()
    glimpse(setting, agent, np.arange(256) % 2)
    print(f"256 saliency episodes: {(time.process_time() - started) / 0.256:.0f} ms each, {_peak()}")


def memory(root: Path) -> None:
    random, written = np.random.default_rng(0), 0
    for count in (10_000, 100_000):
        for number in range(written, count):
            (folder := root / "many" / str(number % 10)).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / f"{number}.bmp"), random.integers(256, size=(32, 32, 3), dtype=np.uint8))
        written = count
        _child("episodes", root / "many")


def episodes(data: Path) -> None:
    started = time.process_time()
    envs = gym.make_vec(ENV, 100, data=data, split="all", sensor="crop", glimpses=1)
    opened, size = time.process_time() - started, envs.unwrapped.setting.dataset.size
    for first in range(0, size, 100):
        envs.reset(options={"index": np.arange(first, first + 100)})
        envs.step(envs.action_space.sample())
    print(f"{size:,} files: opened in {opened:.1f} s; after an episode on each, {_peak()}")


def _child(job: str, data: Path) -> None:
    """In a process of its own, whose peak memory is this job's."""
    subprocess.run([sys.executable, __file__, job, str(data)], check=True)


def _peak() -> str:
    return f"peak memory {getrusage(RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB"


if __name__ == "__main__":
    cv2.setNumThreads(1)
    {job.__name__: job for job in (steps, rollout, memory, episodes)}[sys.argv[1]](Path(sys.argv[2]))

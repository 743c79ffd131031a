"""SIGKILL `train` and `train-agent` at random moments, resume, and compare with uninterrupted runs.

    python benchmarks/kills.py [--kills 20]

Each attempt is a fork of this process, so that kills fall within the command and not within Python's imports.
Checkpoints come every 50 ms, so that some kills fall within a write.
"""

import contextlib
import io
import multiprocessing
import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import torch
import tyro

from gap_agents.learned.algorithms import ALGORITHMS
from gap_cli.main import main as gap_env
from gap_reasoners.storage import checkpoints, runs

ENV = "GAP-SVRT-v0"
TRAIN = f"train {ENV} --steps 100 --batch 8 --val-size 16 --glimpses 3 --core symbolic --explore 0.3"
AGENT = (
    f"train-agent {ENV} --algo ppo --steps 4096 --val-size 16 --imitate grid --imitation-steps 20 --rounds 2"
)


def run(words: list[str]) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(errors := io.StringIO()):
        code = gap_env(words)
    assert code == 0, errors.getvalue()


def position(folder: Path) -> tuple[int, ...]:
    """Of the checkpoint. Reading it also shows that it is whole."""
    progress = checkpoints.read_progress(folder) or {}
    return tuple(progress.get(name, 0) for name in ("step", "imitated", "learned", "adapted"))


def torment(command: list[str], root: Path, kills: int, exact: bool) -> None:
    started, dice = time.monotonic(), random.Random(0)
    run([*command, "--out", str(root / "whole")])
    longest = 3 * (time.monotonic() - started) / kills
    killed, torn, folders = 0, 0, [root / "broken-0"]
    while killed < kills:
        if runs.finished(folders[-1]):
            folders.append(root / f"broken-{len(folders)}")
        folder, before = folders[-1], position(folders[-1])
        words = [*command, "--out", str(folder), "--resume"]
        process = multiprocessing.get_context("fork").Process(target=run, args=[words])
        process.start()
        process.join(dice.uniform(0, longest))
        process.kill()
        process.join()
        assert process.exitcode in (0, -9), "a resumed run failed"
        assert runs.finished(folder) or position(folder) >= before, "a checkpoint was lost"
        killed, torn = killed + (process.exitcode == -9), torn + any(folder.rglob("*.partial"))
        print(position(folder)[0], end=" ", flush=True)
    print(f"\n{command[0]}: {killed} kills of {len(folders)} runs lost no checkpoint; {torn} tore a write.")
    for folder in [root / "whole", *folders]:
        run([*command, "--out", str(folder), "--resume"])
        same = (folder / runs.WEIGHTS).read_bytes() == (root / "whole" / runs.WEIGHTS).read_bytes()
        metrics = runs.finished(folder) or {}
        print(f"  {folder.name}: validation {metrics['val_accuracy']:.1%}, same weights: {same}")
        assert same or not exact, "a resumed run differs"


def main(kills: int = 20) -> None:
    torch.set_num_threads(1)
    torch.cuda.is_available = lambda: False  # only the processor's arithmetic repeats exactly
    checkpoints.INTERVAL = 0.05
    ALGORITHMS["ppo"] = replace(ALGORITHMS["ppo"], envs=8)  # many short rollouts, with checkpoints between
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        run([*TRAIN.split(), "--steps", "4", "--out", str(root / "warm")])
        torment(TRAIN.split(), root / "train", kills, exact=True)
        reasoner = ["--reasoner", str(root / "train/whole"), "--reasoner-steps", "10"]
        torment([*AGENT.split(), *reasoner], root / "agent", kills, exact=False)


if __name__ == "__main__":
    tyro.cli(main)

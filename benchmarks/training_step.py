"""The CPU time of one training step on one thread, with the making of its episodes.

python benchmarks/training_step.py [MODEL [ENV TASK [STEPS]]]

By default `abstractor` on ART `rmts`. To compare two versions, run it at once with each on PYTHONPATH.
"""

import sys
import time

import torch

from gap_reasoners import ReasonerConfig
from gap_reasoners.network import Network
from gap_reasoners.training.batches import Batches
from gap_reasoners.training.jobs import resolve
from gap_reasoners.training.optimiser import JointOptimiser

WARM_UP = 5


def main(model: str = "abstractor", env: str = "GAP-ART-v0", task: str = "rmts", steps: str = "60") -> None:
    torch.set_num_threads(1)
    job = resolve(ReasonerConfig(env=env, task=task, model=model, out="", device="cpu"))
    network, schedule = Network(job.spec), job.schedule
    network.encoder.begin()
    batches = Batches(network, job.setting, job.agent, schedule.batch, seed=0, keep=False)
    optimiser = JointOptimiser([network], [schedule], schedule)
    times = []
    for step in range(WARM_UP + int(steps)):
        started = time.process_time()
        batch = batches.shuffled(step)
        made = time.process_time()
        optimiser.update(0, *batch, 0.05)
        times.append((made - started, time.process_time() - made))
    episodes, update = (1_000 * torch.tensor(times[WARM_UP:]).mean(0)).tolist()
    print(
        f"{model} on {env} {task}, batch {schedule.batch}: {episodes + update:.0f} ms a step "
        f"({episodes:.0f} for the episodes, {update:.0f} for the update)"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Supervised training of reasoners on agents' episodes, for one dataset or several at once."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gap_env import InputError
from gap_env.arrays import Ints
from gap_env.datasets.flips import Flips
from gap_env.messages import progress_bar
from gap_env.sampling import problem_count
from gap_env.scores import Scores
from gap_reasoners import sharing
from gap_reasoners.network import CHUNK, Network
from gap_reasoners.storage import checkpoints, runs
from gap_reasoners.training.batches import Batches
from gap_reasoners.training.jobs import TrainingJob
from gap_reasoners.training.optimiser import EPOCHS, JointOptimiser, Schedule
from gap_reasoners.training.tensorboard_log import TensorBoardLog

Metrics = dict[str, Any]
_SATURATED = 0.98


class Diverged(InputError):
    """The network's outputs are no longer finite."""


def fit(
    networks: Sequence[Network],
    jobs: Sequence[TrainingJob],
    folder: Path,
    seed: int = 0,
    mode: sharing.Sharing = "nothing",
    shared_rate: float | None = None,
) -> Metrics:
    """Train in place, from the folder's checkpoint if it has one. Returns the metrics of the best weights.

    Those have the best mean balanced accuracy over the datasets. The folder and the networks end with them.
    """
    schedules = [job.schedule for job in jobs]
    shared = schedules[0] if shared_rate is None else replace(schedules[0], rate=shared_rate)
    optimiser = JointOptimiser(networks, schedules, shared)
    checkpoint = checkpoints.Checkpoint(folder, networks, optimiser.optimisers)
    progress = checkpoint.restore() or {"step": 0, "best": {}}
    turns, counts = _timetable(schedules, seed)
    exploring = np.random.default_rng([seed, 3]).random(len(turns))
    checks = {round(len(turns) * (epoch + 1) / EPOCHS) for epoch in range(EPOCHS)}
    training = [_training_batches(network, job, seed) for network, job in zip(networks, jobs, strict=True)]
    held_out = [
        Batches(network, replace(job.setting, dataset=job.validation), job.agent, CHUNK, seed, True)
        for network, job in zip(networks, jobs, strict=True)
    ]
    best: Metrics = progress["best"]
    log = TensorBoardLog(folder, progress["step"] + 1)

    def keep_if_best(step: int) -> None:
        """After the checkpoint, so that the stored weights are never ahead of it."""
        if best.get("step") == step:
            runs.save(folder, sharing.weights_of(networks, mode), best)

    keep_if_best(progress["step"])
    with progress_bar() as bar:
        line = bar.add_task("Training", total=len(turns), completed=progress["step"])
        set_training(networks, True)
        for step in range(progress["step"] + 1, len(turns) + 1):
            turn, count = turns[step - 1], int(counts[step - 1])
            job, batches = jobs[turn], training[turn]
            if exploring[step - 1] < job.schedule.explore:
                inputs, targets = batches.explored(count, job.explorer or job.agent, job.schedule)
            else:
                inputs, targets = batches.shuffled(count)
            done = (step - 0.5) / len(turns)
            if augment := job.schedule.augmentation:
                inputs = augment(inputs, job.setting.sensor, np.random.default_rng([seed, step, 5]), done)
            loss, _ = optimiser.update(turn, inputs, targets, done)
            bar.advance(line)
            if count % 20 == 0:
                log.scalar(f"loss/{job.spec.dataset}", loss.item(), step)
            if step in checks:
                metrics: Metrics = {"step": step, **_validate(networks, held_out)}
                for name, accuracy in metrics["datasets"].items():
                    log.scalar(f"validation/{name}", accuracy, step)
                if not best or _merit(metrics, schedules) > _merit(best, schedules):
                    best = metrics
                bar.update(line, description=f"Training (best validation {runs.merit(best):.1%})")
            if step in checks or checkpoint.due:
                checkpoint.save({"step": step, "best": best})
                keep_if_best(step)
    weights = runs.read_weights(folder)
    for network in networks:
        sharing.load(network, weights, mode)
    set_training(networks, False)
    return runs.finish(folder, best | {"seconds": checkpoint.seconds})


def _timetable(schedules: Sequence[Schedule], seed: int) -> tuple[Ints, Ints]:
    """For each step, whose turn it is and how many that one has had. Each spreads its own over its epochs."""
    random = np.random.default_rng([seed, 4])
    counts = [np.arange(each.steps) for each in schedules]
    times = [
        each.entry + (count + random.random(each.steps)) / each.steps * (EPOCHS - each.entry)
        for each, count in zip(schedules, counts, strict=True)
    ]
    order = np.concatenate(times).argsort()
    return np.repeat(np.arange(len(counts)), list(map(len, counts)))[order], np.concatenate(counts)[order]


def _training_batches(network: Network, job: TrainingJob, seed: int) -> Batches:
    data, schedule = job.setting.dataset, job.schedule
    if schedule.flips and data.flippable and data.size is not None:
        data = Flips(data)
    again = schedule.reuse > 1 or schedule.steps * schedule.batch > problem_count(data)
    return Batches(network, replace(job.setting, dataset=data), job.agent, schedule.batch, seed, again)


def set_training(networks: Sequence[Network], training: bool) -> None:
    """A frozen part keeps its batch statistics too."""
    for network in networks:
        for part in network.children():
            part.train(training and any(weight.requires_grad for weight in part.parameters()))


def _merit(metrics: Metrics, schedules: Sequence[Schedule]) -> tuple[float, float]:
    """What ranks the epochs' weights: balanced accuracy, and then the loss.

    Validation doesn't show what exploring or augmentation goes on teaching. Once it is saturated, such a run
    keeps its latest weights, and not early ones that happened to make one mistake fewer.
    """
    if any(schedule.explore or schedule.augmentation for schedule in schedules):
        return min(runs.merit(metrics), _SATURATED), metrics["step"]
    return runs.merit(metrics), -metrics["val_loss"]


@torch.no_grad()
def _validate(networks: Sequence[Network], held_out: Sequence[Batches]) -> Metrics:
    set_training(networks, False)
    results, losses = {}, []
    for network, batches in zip(networks, held_out, strict=True):
        parts = [(network(inputs), targets, inputs.problems["task"]) for inputs, targets in batches.once()]
        outputs, targets, task = (torch.cat(column).cpu() for column in zip(*parts, strict=True))
        if not outputs.isfinite().all():
            raise Diverged("Training diverged. Try a lower learning rate.")
        result = Scores(outputs.numpy(), targets.numpy(), task.numpy(), network.spec.tasks)
        results[network.spec.dataset] = result
        losses.append(network.head.loss(outputs, targets, 0).item())
    set_training(networks, True)
    accuracies = {name: result.accuracy for name, result in results.items()}
    return validation_metrics(list(results.values())) | {
        "val_loss": float(np.mean(losses)),
        "datasets": accuracies,
    }


def validation_metrics(results: Sequence[Scores]) -> Metrics:
    """What a run stores of its validation: means over its datasets and, if it has one, each class's score."""
    metrics: Metrics = {
        "val_accuracy": float(np.mean([result.accuracy for result in results])),
        "val_balanced_accuracy": float(np.mean([result.balanced_accuracy for result in results])),
    }
    if len(results) == 1 and results[0].by_class:
        metrics |= {"val_majority_baseline": results[0].majority_baseline, "val_classes": results[0].by_class}
    return metrics

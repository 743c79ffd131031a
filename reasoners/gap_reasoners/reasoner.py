"""A trained network as the environment's reasoner."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gap_env import DualSequence, InputError, Task, environment_id
from gap_env.arrays import Floats
from gap_env.datasets.seen import Seen
from gap_env.perception.sensors import SENSORS, LogPolarFine, Sensor, make_sensor, sensor_name
from gap_env.perception.sensors.fovea import apply_fovea, get_fovea
from gap_env.scores import output_count
from gap_reasoners.architectures import Objects
from gap_reasoners.devices import resolve_device
from gap_reasoners.encoders.objects.cache_keys import hash_panels
from gap_reasoners.network import CHUNK, Network
from gap_reasoners.packing import Panels, without_repeats
from gap_reasoners.threads import one_thread_in_workers, side_by_side

_OBJECT_GLIMPSES = 1_920
"""Glimpses at a time for the object encoder. It pairs only objects, so the fixed cost of a call counts."""
_MAX_OBJECT_PROBLEMS = 128
"""Problems at a time for that encoder, so that a usual batch has parts for several threads."""


@dataclass(repr=False)
class NetworkReasoner:
    """A trained reasoner, as `train` and `load_reasoner` return it. Pass it as an environment's `reasoner`.

    Args:
        network: The torch module.
        agent: The agent to evaluate with, unless another is named.
        data_seed: That of its training data.
        data_options: The dataset options that new data is read with.
        name: What messages and reports call it.
        seen: The user's problems that it was trained and validated on, if the run records any.
        notices: What a report of its scores must add.
        saliency: The registered map that it was trained with, if not the dataset's usual one.
        folder: Its run folder.
        metrics: The step, validation scores and training time of its weights.
    """

    network: Network
    agent: str
    data_seed: int = 0
    data_options: dict[str, Any] = field(default_factory=dict)
    name: str = "this reasoner"
    seen: Seen | None = None
    notices: tuple[str, ...] = ()
    saliency: str | None = None
    folder: Path | None = None
    metrics: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.sensor, self.glimpses = self.network.spec.sensor, self.network.spec.glimpses
        self.channels = self.network.spec.channels
        self.prefixes = not self.network.spec.core.fixed_length
        self.takes_any_fovea = isinstance(self.network.spec.encoder, Objects)

    def __repr__(self) -> str:
        return f"<NetworkReasoner {self.name} for {self.network.spec.dataset}, on {self.network.device}>"

    def to(self, device: str | torch.device) -> "NetworkReasoner":
        """Move the network, in place.

        Args:
            device: "auto", or a torch device.

        Returns:
            This reasoner.
        """
        self.network.to(resolve_device(device))
        return self

    def check(self, tasks: tuple[Task, ...], sensor: Sensor, glimpses: int, prefixes: bool) -> None:
        """Raise `InputError` unless it can answer in this setting.

        Args:
            tasks: The dataset's.
            sensor: The one that takes the glimpses.
            glimpses: The budget of each panel.
            prefixes: Whether it must answer part-way through an episode too.
        """
        spec = self.network.spec
        spec.require_budget(glimpses)
        known = [task.key for task in spec.tasks]
        fixed = spec.core.fixed_length
        if unknown := [task.key for task in tasks if task.key not in known]:
            fault = f"was trained for {', '.join(known)}, not for {', '.join(unknown)}"
        elif changed := [
            task.key for task in tasks if task.answers != spec.tasks[known.index(task.key)].answers
        ]:
            fault = f"was trained with other answers to {', '.join(changed)}"
        elif apply_fovea(sensor, None) != apply_fovea(self.sensor, None):
            fault = f"was trained with the sensor {self.sensor}, not {sensor}"
        elif sensor != self.sensor and not self.takes_any_fovea:
            fault = f"takes only fovea={get_fovea(self.sensor)}, not fovea={get_fovea(sensor)}"
        elif fixed and glimpses != self.glimpses:
            fault = f"takes exactly {self.glimpses} glimpses, not {glimpses}"
        elif fixed and prefixes:
            fault = (
                f"takes exactly {self.glimpses} glimpses, so it cannot give a dense reward, belief or stop"
            )
        else:
            return
        # A name stands for a run's own sensor, or else for a class with its default fields.
        is_named = apply_fovea(sensor, None) == apply_fovea(self.sensor, None) or (
            sensor_name(sensor) in SENSORS
            and not isinstance(sensor, LogPolarFine)
            and sensor == make_sensor(sensor_name(sensor))
        )
        command = _format_training_command(tasks, sensor, glimpses, is_named)
        raise InputError(f"The reasoner ({self.name}) {fault}. Pass reasoner=None, or train one: {command}")

    def believe(self, sequence: DualSequence) -> Floats:
        """Answer a batch of problems.

        Args:
            sequence: What was seen of each, and where.

        Returns:
            Each answer's probability, or the numbers, (problem, output).
        """
        if sequence.memo is None or not isinstance(self.network.spec.encoder, Objects):
            return self._compute_beliefs(sequence)
        # The object encoder ignores black and repeated glimpses, so many steps change no belief.
        panels = Panels(sequence.what, sequence.where, sequence.mask)
        panels = without_repeats(panels.changed(lambda array: array.reshape(-1, *array.shape[2:])))
        hashes = hash_panels(panels, sequence.sizes.reshape(-1, 2)).reshape(sequence.roles.shape)
        states = np.column_stack([hashes.view(np.int64), sequence.mask.any(2), sequence.roles, sequence.task])
        keys = [
            (self.network, state.tobytes(), question)
            for state, question in zip(states, sequence.question, strict=True)
        ]
        return np.array(sequence.memo.recall(keys, lambda rows: self._compute_beliefs(sequence[rows])))

    def _compute_beliefs(self, sequence: DualSequence) -> Floats:
        network, (_, panels, glimpses) = self.network, sequence.mask.shape
        # As many glimpses at a time as CHUNK episodes of 15 have pairs, which keeps the work in the cache.
        most = CHUNK * 15**2 // glimpses**2
        size = max(most // panels, min(most, CHUNK), 1)
        if isinstance(network.spec.encoder, Objects):
            size = min(max(size, _OBJECT_GLIMPSES // (panels * glimpses)), _MAX_OBJECT_PROBLEMS)

        @torch.inference_mode()
        def answer(start: int) -> Tensor:
            return network.head.believe(network(network.describe(sequence[start : start + size])))

        with one_thread_in_workers():
            parts = side_by_side(answer, range(0, len(sequence.task), size), network.device)
        return np.asarray(torch.cat(parts)[:, : output_count(sequence.tasks)].cpu(), np.float32)


def _format_training_command(tasks: tuple[Task, ...], sensor: Sensor, glimpses: int, is_named: bool) -> str:
    """Return a command that trains such a reasoner. It is a Python call, unless `sensor` `is_named`."""
    env, task_names = environment_id(tasks[0].dataset), ",".join(task.name for task in tasks)
    if not is_named:
        keywords = f"task={task_names!r}, sensor={sensor!r}, glimpses={glimpses}"
        return f"gap_reasoners.train({env!r}, {keywords}, out='RUN')"
    fovea = f" --fovea {sensor.fovea}" if isinstance(sensor, LogPolarFine) else ""
    flags = f"--task {task_names} --sensor {sensor_name(sensor)}{fovea} --glimpses {glimpses}"
    return f"gap-env train {env} {flags} --out RUN"

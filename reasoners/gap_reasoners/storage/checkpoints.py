"""The state of an unfinished run, in one file, from which training goes on as if it had never stopped."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from gap_env.outputs import write_whole
from gap_reasoners.interfaces import Tensors
from gap_reasoners.storage import runs
from gap_reasoners.storage.schema import check

INTERVAL = 20.0
"""The most seconds between checkpoints."""


class Checkpoint:
    """Saves and restores these modules and optimisers in a run folder."""

    def __init__(
        self,
        folder: Path,
        modules: Sequence[nn.Module],
        optimisers: Sequence[torch.optim.Optimizer],
        loose: Tensors | None = None,
    ) -> None:
        """`loose` tensors belong to no module. Like the rest, they are restored in place."""
        self.folder, self.modules, self.optimisers = folder, nn.ModuleList(modules), optimisers
        self._loose = loose or {}
        self._started = self._saved = time.monotonic()

    @property
    def _device(self) -> torch.device:
        return next(self.modules.parameters()).device

    @property
    def due(self) -> bool:
        """Whether it is time to save again."""
        return time.monotonic() - self._saved > INTERVAL

    @property
    def seconds(self) -> float:
        """The time spent on the run so far, without the work that interruptions have lost."""
        return round(time.monotonic() - self._started, 1)

    def save(self, progress: dict[str, Any]) -> None:
        """Write the weights, the optimisers' state, torch's random streams and `progress`, which is JSON."""
        tensors = {"random": torch.get_rng_state()} | self.modules.state_dict(prefix="weights/")
        if (device := self._device).type != "cpu":
            tensors[f"random/{device.type}"] = torch.get_device_module(device).get_rng_state(device)
        tensors |= {f"loose/{name}": values for name, values in self._loose.items()}
        for number, optimiser in enumerate(self.optimisers):
            for weight, state in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser/{number}/{weight}/{name}": values for name, values in state.items()}
        metadata = {"progress": json.dumps(progress | {"seconds": self.seconds})}
        write_whole(self.folder / runs.CHECKPOINT, runs.encode(tensors, metadata))
        self._saved = time.monotonic()

    def restore(self) -> dict[str, Any] | None:
        """Load the checkpoint's weights and optimisers, and return its progress, or `None` if absent."""
        if (progress := read_progress(self.folder)) is None:
            return None
        with runs.damage(self.folder), runs.fitting():
            self._started -= progress.pop("seconds")
            tensors = runs.read_tensors(self.folder / runs.CHECKPOINT)
            torch.set_rng_state(tensors["random"])
            if (stream := tensors.get(f"random/{self._device.type}")) is not None:
                torch.get_device_module(self._device).set_rng_state(stream, self._device)
            self.modules.load_state_dict(_under("weights/", tensors))
            for name, values in self._loose.items():
                values.detach().copy_(tensors[f"loose/{name}"])
            for number, optimiser in enumerate(self.optimisers):
                state: dict[int, Tensors] = defaultdict(dict)
                weights = [weight for group in optimiser.param_groups for weight in group["params"]]
                for key, values in _under(f"optimiser/{number}/", tensors).items():
                    place, name = key.split("/")
                    # Fused Adam takes it on trust that its moments lie in memory as the weight does.
                    model = weights[int(place)] if values.ndim else values
                    state[int(place)][name] = torch.empty_like(model).copy_(values)
                optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return progress


def read_progress(folder: Path) -> dict[str, Any] | None:
    """How far a run had come at its checkpoint, if it has one."""
    if not (folder / runs.CHECKPOINT).exists():
        return None
    with runs.damage(folder):
        progress = json.loads(runs.read_metadata(folder / runs.CHECKPOINT).get("progress", ""))
        check(progress, {"step": int, "seconds": float}, runs.CHECKPOINT)
        return dict(progress)


def _under(prefix: str, tensors: Tensors) -> Tensors:
    return {name.removeprefix(prefix): values for name, values in tensors.items() if name.startswith(prefix)}

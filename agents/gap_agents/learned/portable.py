"""A priority map that reads a thumbnail, and so fits any dataset and sensor."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from gap_agents.learned.priority.network import PriorityMap
from gap_env import Planner, Sensor
from gap_env.arrays import Array, Floats, Image, Observation
from gap_env.periphery import thumbnail_of
from gap_env.spaces import GRID
from gap_reasoners.devices import resolve_device
from gap_reasoners.storage import runs

_AT_ONCE = 64
"""Panels. More would spill out of the processor's cache."""


class PortablePolicy(Planner):
    """Fixates a priority map's likeliest places. It sees a thumbnail and its own scanpath, and nothing else.

    Args:
        network: A portable `PriorityMap`.
        folder: Its run folder, if it is stored. `metrics` then holds its validation scores.
        training_sensor: The sensor that its run records.
    """

    periphery = "thumbnail"

    def __init__(
        self, network: PriorityMap, folder: Path | None = None, training_sensor: Sensor | None = None
    ) -> None:
        self._training_sensor = training_sensor
        self.network, self.run_folder = network, folder
        self.metrics = runs.read_metrics(folder) if folder else {}
        self._logits: Tensor | None = None
        self._scene: tuple[Array, Tensor] | None = None

    def __repr__(self) -> str:
        return f"<PortablePolicy {self.run_folder}>"

    @property
    def training_sensor(self) -> Sensor | None:
        return self._training_sensor

    def plan(self, image: Image, glimpses: int) -> Floats:
        return np.asarray(self.plan_problems([[image]], glimpses)[0][0])

    @torch.no_grad()
    def plan_problems(self, problems: Sequence[Sequence[Image]], glimpses: int) -> list[Floats]:
        thumbnails = np.array([thumbnail_of(image) for images in problems for image in images])
        plans = []
        for part in self._tensor(thumbnails * np.float32(1 / 255)).split(_AT_ONCE):
            scene, scanpath = self.network.scene(part), part.new_zeros(len(part), glimpses, 3)
            for step in range(glimpses):
                scanpath[:, step, :2] = self._next(scene, scanpath[:, : step + 1])
                scanpath[:, step, 2] = 1
            plans.append(scanpath[..., :2].cpu().numpy())
        return np.split(
            np.concatenate(plans), np.cumsum([len(images) for images in problems[:-1]], dtype=int)
        )

    @torch.no_grad()
    def choose(self, observations: Observation) -> Array:
        thumbnails = observations["periphery"]
        if self._scene is None or not np.array_equal(self._scene[0], thumbnails):
            self._scene = thumbnails.copy(), self.network.scene(self._tensor(thumbnails))
        return self._next(self._scene[1], self._tensor(observations["scanpath"])).cpu().numpy()

    @property
    def priority_map(self) -> Floats | None:
        return None if self._logits is None else self._logits.softmax(1).view(-1, GRID, GRID).cpu().numpy()

    def _next(self, scene: Tensor, scanpath: Tensor) -> Tensor:
        priorities = self.network({"scanpath": scanpath}, None, scene)
        self._logits = priorities.logits
        return self.network.aim(priorities, self.network.likeliest(priorities, scanpath))

    def _tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, device=self.network.cells.device)


def read_map_weights(run_directory: Path) -> dict[str, Tensor]:
    """Return the state dict of the priority map of the policy in `run_directory`."""
    weights = runs.read_weights(run_directory)
    return {name.removeprefix("map."): values for name, values in weights.items() if name.startswith("map.")}


def load_network(folder: Path, device: str) -> PriorityMap:
    """The map of the portable policy in a run folder."""
    with runs.reading(folder, "policy"), torch.random.fork_rng([]), runs.fitting():
        network = PriorityMap()
        network.load_state_dict(read_map_weights(folder))
    return network.to(resolve_device(device))

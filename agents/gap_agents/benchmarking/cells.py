"""The cells of a benchmark, and the folder that keeps the finished ones."""

import io
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gap_agents.workers import Workers
from gap_env import Agent, Evaluation, InputError, Reasoner, Setting, evaluate
from gap_env.arrays import Floats, Ints
from gap_env.datasets import env_of
from gap_env.datasets.base import stable_seed
from gap_env.datasets.cache import read_arrays
from gap_env.outputs import write_whole
from gap_env.reasoner import TrainedReasoner, load_reasoner
from gap_reasoners.devices import resolve_device


class Outcome(NamedTuple):
    """The arrays of a cell's `Evaluation`."""

    beliefs: Floats
    targets: Floats
    task: Ints
    labels: Ints
    scanpaths: Floats
    panels: Ints

    def evaluation(self, agent: str, setting: Setting, indices: Ints) -> Evaluation:
        """Those arrays, with the problems that they are about."""
        tasks = tuple(setting.dataset.tasks)
        return Evaluation(**self._asdict(), tasks=tasks, agent=agent, setting=setting, indices=indices)


@dataclass(frozen=True)
class Cell:
    """One episode on every problem. Reasoners and agents are names, or keys of a `Scorer`'s objects."""

    reasoner: str | None
    """`None` is that of the benchmark's own setting."""
    glimpses: int
    agent: str
    seed: int


@dataclass(frozen=True)
class Scorer:
    """Runs cells. Each process builds the setting for itself, once: reading a large folder takes a while."""

    build: Callable[[], Setting]
    agents: Mapping[str, Agent]
    reasoners: Mapping[str, Reasoner]
    """The user's objects, by the keys that cells know them by."""
    indices: Ints
    """The problems that are scored."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "setting"}

    @cached_property
    def setting(self) -> Setting:
        """The problems, with the first reasoner."""
        return self.build()

    def reasoner(self, key: str) -> Reasoner:
        """Another reasoner for the same problems."""
        return self.reasoners.get(key) or load_reasoner(
            key, env_of(self.setting.dataset), self.setting.device
        )

    def varied(self, other: Reasoner | None, glimpses: int) -> Setting:
        """The same problems at another budget and, for another reasoner, read as its own images were.

        That reasoner gets its own sensor, with the benchmark's fovea if it accepts that.
        """
        base = self.setting
        if not isinstance(other, TrainedReasoner):
            return replace(base, reasoner=other or base.reasoner, glimpses=glimpses)
        dataset = base.dataset.read_as(other.data_options)
        setting = replace(base, dataset=dataset, reasoner=other, sensor=other.sensor, glimpses=glimpses)
        with suppress(InputError):
            return setting.replace_fovea(base.fovea)
        return setting

    def __call__(self, cell: Cell) -> Outcome:
        """Evaluate a cell's agent and reasoner on every problem, and return the arrays of the result."""
        setting = self.varied(self.reasoner(cell.reasoner) if cell.reasoner else None, cell.glimpses)
        agent = self.agents.get(cell.agent, cell.agent)
        result = evaluate(setting, agent, seed=cell.seed, indices=self.indices)
        return Outcome._make(getattr(result, name) for name in Outcome._fields)


def score_all(
    cells: Sequence[Cell],
    scorer: Scorer,
    workers: Workers,
    folder: Path | None,
    lasting: Collection[Cell],
    digest: str = "",
) -> dict[Cell, Outcome]:
    """Run the cells. Those that are `lasting` are kept in `folder` with `digest`, the hash of their inputs.

    A kept cell is run again only if it has another digest.
    """
    found: dict[Cell, Outcome] = {}
    if folder:
        folder.mkdir(exist_ok=True)
        found = {cell: outcome for cell in lasting if (outcome := _read(_path(folder, cell), digest))}
    missing = [cell for cell in cells if cell not in found]
    gpu = resolve_device(scorer.setting.device).type != "cpu"
    fresh = workers.run_all(
        scorer, missing, "Benchmarking", partial(_write, folder, lasting, digest), light=True, gpu=gpu
    )
    return found | dict(zip(missing, fresh, strict=True))


def _path(folder: Path, cell: Cell) -> Path:
    return folder / f"{stable_seed(json.dumps(astuple(cell))):016x}.npz"


def _read(path: Path, digest: str) -> Outcome | None:
    try:
        arrays = read_arrays(path)
        is_current = str(arrays.pop("digest", digest)) == digest
        return Outcome(**arrays) if is_current else None
    except (InputError, TypeError):
        return None


def _write(folder: Path | None, lasting: Collection[Cell], digest: str, cell: Cell, outcome: Outcome) -> None:
    if folder and cell in lasting:
        np.savez_compressed(buffer := io.BytesIO(), digest=digest, **outcome._asdict())
        write_whole(_path(folder, cell), buffer.getvalue())

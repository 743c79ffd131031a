"""The trained models of an experiment, and their scores. Experiments that need the same model share it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from gap_env import evaluate
from gap_env.config import RolloutConfig, chosen_agent
from gap_env.datasets.base import stable_seed
from gap_env.outputs import write_whole
from gap_reasoners.reasoner import NetworkReasoner
from gap_reasoners.sharing import Sharing
from gap_reasoners.storage import runs
from gap_reasoners.training.config import ReasonerConfig
from gap_reasoners.training.consistency import consistency
from gap_reasoners.training.run import train_networks

Flags = dict[str, Any]
_DATA_FLAGS = ("env", "task", "data", "mix")
_CONSISTENCY_SIZE = 1_000
_UNLIMITED_VIEW_BUDGETS = {
    "GAP-SVRT-v0": 8,
    "GAP-SVRT-OOD-v0": 8,
    "GAP-ART-v0": 8,
    "GAP-CLEVR-ART-v0": 8,
    "GAP-RAVEN-v0": 9,
    "GAP-CVR-v0": 6,
    "GAP-BongardLOGO-v0": 2,
    "GAP-VQA-v0": 6,
    "GAP-CoPhy-v0": 4,
}
"""The default model's glimpses on each panel in the experiments."""


def disable_fovea(training: Flags) -> Flags:
    """Return `gap-env train` flags in which the default model has no fovea, like the papers' models.

    It also gets the experiments' own glimpse budget. The flags of any other model are unchanged.
    """
    if training.get("model", ReasonerConfig.model) != ReasonerConfig.model:
        return training
    return {"fovea": None, "glimpses": _UNLIMITED_VIEW_BUDGETS[training["env"]]} | training


@dataclass(frozen=True)
class Model:
    """One run that an experiment needs: what it trains on, its seed, and what its environments share."""

    trainings: Sequence[Flags]
    """Of `gap-env train`, for each environment. A flag that names a run may hold another `Model`."""
    seed: int
    sharing: Sharing = "nothing"

    @property
    def name(self) -> str:
        """Its folder's name: its datasets and tasks, and a hash of all its settings."""
        tasks = "+".join(f"{flags['env'][4:-3]}-{flags.get('task', '')}"[:16] for flags in self.trainings)
        return f"{tasks}-{_digest([self.trainings, self.seed, self.sharing])}"

    def folder(self, root: Path, device: str) -> Path:
        """Return the run's folder under `root`, after training it on `device` if it is not finished yet."""
        folder = root / self.name
        with FileLock(f"{folder}.lock"):
            if not runs.finished(folder):
                run: Flags = {"out": folder, "seed": self.seed, "resume": True, "device": device}
                configs = [
                    ReasonerConfig(**_with_folders(flags, root, device), **run) for flags in self.trainings
                ]
                train_networks(configs, self.sharing)
        return folder


@dataclass(frozen=True)
class Cell:
    """One measurement of a model, on the environment whose index in `model.trainings` is `training`."""

    model: Model
    flags: Flags = field(default_factory=dict)
    """Of `gap-env evaluate`, beyond those that choose the training's data."""
    training: int = 0
    measure: Literal["accuracy", "error", "consistency"] = "accuracy"
    """Accuracy and consistency are in percent, and an error is the mean square × 1,000."""

    def path(self, root: Path) -> Path:
        """Return the JSON file under `root` that holds its scores once they are measured."""
        return root / self.model.name / f"{self.measure}-{_digest([self.training, self.flags])}.json"

    def scores(self, root: Path, device: str = "auto") -> dict[str, float]:
        """Return the scores, under "all" and for accuracy each task. What `root` lacks is first computed."""
        path = self.path(root)
        if not path.exists():
            folder = self.model.folder(root, device)
            with FileLock(f"{folder}.lock"):
                if not path.exists():
                    write_whole(path, json.dumps(self._measure(folder, device)).encode())
        scores: dict[str, float] = json.loads(path.read_bytes())
        return scores

    @property
    def split(self) -> tuple[str, Any, str, Path | None]:
        """The environment, task, split and folder of files that it is scored on."""
        flags = self.model.trainings[self.training] | self.flags
        return flags["env"], flags.get("task"), flags.get("split", "test"), flags.get("data")

    def _measure(self, folder: Path, device: str) -> dict[str, float]:
        training = self.model.trainings[self.training]
        options = RolloutConfig(
            reasoner=str(folder),
            device=device,
            **{key: training[key] for key in _DATA_FLAGS if key in training} | self.flags,
        )
        setting = options.held_out()
        agent = chosen_agent(setting, options.agent, options.seed)[1]
        if self.measure == "consistency":
            assert isinstance(setting.reasoner, NetworkReasoner)
            size = min(
                training.get("train_size", _CONSISTENCY_SIZE) * len(setting.dataset.tasks), _CONSISTENCY_SIZE
            )
            return {
                "all": 100
                * consistency(setting.reasoner.network, agent, options.setting("train", size), setting)
            }
        result = evaluate(setting, agent)
        if self.measure == "error":
            return {"all": 1_000 * result.error}
        return {name: 100 * value for name, value in (result.by_task | {"all": result.accuracy}).items()}


def _with_folders(flags: Flags, root: Path, device: str) -> Flags:
    return {
        key: str(each.folder(root, device)) if isinstance(each, Model) else each
        for key, each in flags.items()
    }


def _digest(settings: object) -> str:
    text = json.dumps(
        settings, sort_keys=True, default=lambda each: each.name if isinstance(each, Model) else str(each)
    )
    return f"{stable_seed(text):016x}"

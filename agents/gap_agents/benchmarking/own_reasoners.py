"""A reasoner for each agent and budget, trained on that agent alone."""

from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

import gap_reasoners
from gap_agents.benchmarking.config import BenchmarkConfig
from gap_agents.benchmarking.fairness import OWN, training_of
from gap_agents.benchmarking.grid import Grid
from gap_agents.benchmarking.staleness import hash_episodes, is_user_registered, runs_user_code
from gap_agents.scripted.prior import PriorAgent
from gap_env import InputError, Replay
from gap_env.agent_lookup import is_table
from gap_env.datasets import find_source
from gap_env.datasets.seen import Seen
from gap_env.errors import require_count
from gap_env.messages import tell
from gap_env.outputs import file_stem
from gap_reasoners.devices import resolve_device
from gap_reasoners.training.config import ReasonerConfig
from gap_reasoners.training.jobs import TrainingJob, resolve

_FIXED = ("out", "agent", "glimpses", "fovea", "explore", "resume")
"""The settings that make a reasoner an agent's own."""


@dataclass(frozen=True)
class OwnReasoners:
    """Trains them. All have the first reasoner's model and data settings, and the benchmark's sensor."""

    config: BenchmarkConfig
    training: ReasonerConfig
    """What they have in common."""
    job: TrainingJob
    """That config, resolved. It holds the training and validation problems."""

    @classmethod
    def of(cls, config: BenchmarkConfig) -> "OwnReasoners | None":
        """Check that they can be trained, before anything is written. Without the flag, return `None`."""
        if not config.own_reasoners:
            if config.own_steps is not None or config.own_settings:
                raise InputError("own_steps and own_settings are for own_reasoners, which is off.")
            return None
        _require_possible(config)
        setting = config.setting(config.split, config.size)
        first = setting.reasoner
        common: dict[str, Any] = {}
        if isinstance(config.env, str):
            known, recorded = find_source(config.env).options, getattr(first, "data_options", {})
            options = {name: value for name, value in recorded.items() if name in known} | {**config.options}
            seed = getattr(first, "data_seed", 0) if config.data_seed is None else config.data_seed
            common = {"task": config.task, "data": config.data, "data_seed": seed, "options": options}
        common |= {
            "env": config.env,
            "model": training_of(first).model or ReasonerConfig.model,
            "sensor": setting.sensor,
            "saliency": config.saliency or getattr(first, "saliency", None),
            "clutter": config.clutter,
            "steps": config.own_steps,
            "device": config.device,
        }
        training = ReasonerConfig(**common | {**config.own_settings}, out="", agent="random", resume=True)
        return cls(config, training, resolve(training))

    @property
    def seen(self) -> list[Seen]:
        """The user's problems that they will be trained and validated on, which no score may count."""
        return [self.job.seen] if self.job.seen else []

    def train(self, grid: Grid, folder: Path, lasting: bool) -> None:
        """Train those that `folder` lacks, and add an entry to the grid for each of its first reasoner's.

        Unless they are `lasting`, runs of an earlier start are neither used nor overwritten.
        """
        jobs: dict[str, ReasonerConfig] = {}
        folders: dict[tuple[str, int], str] = {}
        keys = list(dict.fromkeys(cell.agent for cell in grid.cells))
        faults = {key: self._fault(grid, key) for key in keys}
        for entry in [each for each in grid.entries if each.reasoner == grid.entries[0].reasoner]:
            members = list(dict.fromkeys(cell.agent for cell in entry.cells))
            if fault := next(filter(None, map(faults.get, members)), None):
                grid.notes.append(f"{entry.agent} has no reasoner of its own. {fault}")
                continue
            for key in (key for key in members if (key, entry.glimpses) not in folders):
                out = folder / f"{file_stem(keys.index(key) + 1, key)}-{entry.glimpses}-glimpses"
                if lasting and key not in grid.scorer.agents:
                    out = out.with_name(out.name + self._get_suffix(grid, key, entry.glimpses))
                if out.exists() and (not lasting or key in grid.scorer.agents):
                    out = next(new for k in count(2) if not (new := Path(f"{out}-{k}")).exists())
                folders[key, entry.glimpses] = str(out)
                jobs[str(out)] = self._config(grid, key, entry.glimpses, out)
            cells = [replace(cell, reasoner=folders[cell.agent, cell.glimpses]) for cell in entry.cells]
            grid.entries.append(replace(entry, reasoner=OWN, cells=cells))
            grid.trained_on[OWN] = "that agent alone, at that budget"
        gpu = resolve_device(self.config.device).type != "cpu"
        self.config.run_all(_train, list(jobs.values()), "Training the agents' own reasoners", gpu=gpu)

    def _get_suffix(self, grid: Grid, key: str, glimpses: int) -> str:
        """Return a run directory's suffix, which changes if a user's code makes other training episodes."""
        setting = replace(self.job.setting, glimpses=glimpses)
        agent = grid.agent(key, setting)
        is_custom = runs_user_code(key, agent, setting) or is_user_registered(self.config.env)
        return f"-{hash_episodes(setting, agent)[:8]}" if is_custom else ""

    def _config(self, grid: Grid, key: str, glimpses: int, out: Path) -> ReasonerConfig:
        agent = grid.scorer.agents.get(key, key)
        # Nobody looked at the mirrored images.
        flips = False if is_table(agent) else self.training.flips
        return replace(self.training, agent=agent, glimpses=glimpses, out=out, flips=flips)

    def _fault(self, grid: Grid, key: str) -> str | None:
        """Why an agent cannot make training episodes, if it cannot."""
        agent = grid.agent(key, grid.scorer.varied(None, grid.entries[0].glimpses))
        if agent.sees_belief:
            return "It looks by a reasoner's belief, so it cannot act before one is trained."
        if isinstance(agent, PriorAgent) and self.job.setting.dataset.load_training_split is None:
            return "The dataset object in own_settings has no load_training_split to fit it on."
        if isinstance(agent, Replay):
            try:
                for data in (self.job.setting.dataset, self.job.validation):
                    agent.scanpaths(replace(self.job.setting, dataset=data), np.arange(data.size or 1))
            except InputError as error:
                return (
                    f"Its table must name every training and validation file, and on those it fails: {error}"
                )
        return None


def _require_possible(config: BenchmarkConfig) -> None:
    if config.out is None:
        raise InputError("own_reasoners needs an out folder to keep the reasoners in.")
    if config.own_steps is not None:
        require_count("own_steps", config.own_steps)
    if fixed := [name for name in _FIXED if name in config.own_settings]:
        raise InputError(f"own_settings cannot hold {fixed[0]}, which the benchmark sets.")
    if not isinstance(config.env, str) and config.own_settings.get("env", config.env) is config.env:
        raise InputError(
            "A dataset object is one split, and own reasoners must not be trained on the one that is scored. "
            'Give the training problems as own_settings={"env": TRAIN}.'
        )
    if config.split.startswith(("train", "val")):
        raise InputError(
            f"Own reasoners learn from train and val, so they cannot be scored on {config.split}."
        )


def _train(config: ReasonerConfig) -> None:
    tell(f"Own reasoner: {config.out}")
    gap_reasoners.train(config)

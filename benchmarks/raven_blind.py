"""Can the answer be found from RAVEN's candidates alone? The original, biased ones are the control."""

import tempfile
from dataclasses import replace
from pathlib import Path

import torch
import tyro

from gap_agents import make_agent
from gap_env import Dataset, Problem, Setting, evaluate
from gap_env.datasets import load_dataset
from gap_reasoners.network import Network
from gap_reasoners.presets import PRESETS
from gap_reasoners.reasoner import NetworkReasoner
from gap_reasoners.spec import NetworkSpec
from gap_reasoners.training.jobs import TrainingJob
from gap_reasoners.training.loop import fit


class Candidates(Dataset):
    """With no matrix declared, the core compares them all with each other."""

    def __init__(self, split: str, size: int, candidates: str) -> None:
        self._whole = load_dataset("GAP-RAVEN-v0", "all", split, size=size, candidates=candidates)
        self.tasks = tuple(replace(task, columns=0) for task in self._whole.tasks)
        self.size, self.shape = size, (8, *self._whole.shape[1:])

    def problem(self, index: int) -> Problem:
        whole = self._whole.problem(index)
        return replace(whole, panels=whole.panels[8:], roles=whole.roles[8:])


def main(steps: int = 600, size: int = 2_800) -> None:
    for candidates in ("i-raven", "raven"):
        torch.manual_seed(0)
        training = Candidates("train", 7_000, candidates)
        preset = PRESETS["engineered"](training, None)
        setting = Setting(training, preset.sensor, preset.glimpses)
        network = Network(NetworkSpec.of(preset.encoder, preset.core, setting))
        agent = make_agent(preset.agent, setting)
        schedule = replace(preset.schedule, steps=steps)
        with tempfile.TemporaryDirectory() as folder:
            job = TrainingJob(network.spec, setting, Candidates("val", 210, candidates), agent, schedule)
            fit([network], [job], Path(folder))
        test = replace(
            setting,
            dataset=Candidates("test", size, candidates),
            reasoner=NetworkReasoner(network, preset.agent),
        )
        print(f"{candidates:8} {evaluate(test, agent).accuracy:.1%} of {size:,} (chance 12.5%)", flush=True)


if __name__ == "__main__":
    tyro.cli(main)

"""A VQA reasoner against the best that the question alone allows: its commonest training answer."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Literal

import numpy as np
import tyro

from gap_agents import make_agent
from gap_agents.benchmarking import intervals
from gap_env import evaluate, make_setting
from gap_env.datasets import load_dataset
from gap_env.datasets.vqa.accuracy import accuracy
from gap_env.tables import Table

ENV = "GAP-VQA-v0"


def main(
    reasoner: str = "shipped",
    split: str = "test",
    data: Path | None = None,
    train_size: int = 100_000,
    by: Literal["question_type", "answer_type"] = "question_type",
) -> None:
    """The question-only model learns from `train_size` generated questions, or from all those in `data`."""
    setting = make_setting(ENV, split=split, data=data, reasoner=reasoner)
    training = load_dataset(ENV, data=data, size=None if data else train_size)
    votes = defaultdict(Counter)
    for entry in map(training.entry, range(training.size)):
        for key in (entry.question, None):  # the latter is for questions that training lacks
            votes[key].update(entry.answers)
    guesses = {question: tally.most_common(1)[0][0] for question, tally in votes.items()}

    entries = [setting.dataset.entry(index) for index in range(setting.dataset.size)]
    blind = np.array([accuracy(guesses.get(each.question, guesses[None]), each.answers) for each in entries])
    seeing = evaluate(setting, make_agent(setting.reasoner.agent, setting)).scores
    types = np.array([getattr(entry, by) for entry in entries])
    rows = []
    for name, chosen in [*((name, types == name) for name in sorted(set(types))), ("all", slice(None))]:
        scores = blind[chosen], seeing[chosen]
        gain = "{:+.1%} [{:+.1%}, {:+.1%}]".format(*intervals.difference(scores[1][None], scores[0][None]))
        rows.append([name, f"{len(scores[0]):,}", *(f"{each.mean():.1%}" for each in scores), gain])
    columns = ["Type", "Questions", "Question only", "Reasoner", "Gain, with its 95% interval"]
    Table(f"VQA, {split} split", columns, rows).print()


if __name__ == "__main__":
    tyro.cli(main)

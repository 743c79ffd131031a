"""`gap-env evaluate`."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gap_agents.benchmarking.baselines import compute_chance_scores, describe_fovea
from gap_agents.benchmarking.fairness import caption, training_of
from gap_cli.reports import show_classes
from gap_env import Evaluation, InputError, evaluate
from gap_env.agent_lookup import run_folders
from gap_env.config import RolloutConfig
from gap_env.errors import printable
from gap_env.messages import progress_bar, show_data, warn
from gap_env.outputs import require_unused
from gap_reasoners.storage import runs


@dataclass(frozen=True, kw_only=True)
class Evaluate(RolloutConfig):
    """Run one episode on each problem of a split, and report the reasoner's accuracy."""

    json: bool = False
    """Print one JSON object, and nothing else."""
    csv: Path | None = None
    """A new file, for a row on each problem: its task, label, answer, score and scanpath."""
    scanpaths: Path | None = None
    """A new CSV file, for a row on each fixation. --agent replays such a file."""

    def __call__(self) -> None:
        """Evaluate on the held-out problems, write any CSV file, and print the scores as text or JSON."""
        for path in filter(None, (self.csv, self.scanpaths)):
            require_unused(path)
        if self.csv and self.scanpaths and self.csv.resolve() == self.scanpaths.resolve():
            raise InputError("--csv and --scanpaths are different tables. Give each a file of its own.")
        setting = self.held_out()
        show_data({self.split: setting.dataset}, self.data)
        with progress_bar(transient=True) as bar:
            line = bar.add_task("Evaluating", total=setting.dataset.size)
            evaluation = evaluate(setting, self.agent, progress=partial(bar.advance, line), seed=self.seed)
        if self.csv:
            evaluation.to_csv(self.csv)
        if self.scanpaths:
            evaluation.scanpath_table(self.scanpaths)
        result = _summary(evaluation, self.split)
        warn(result["notes"])
        if self.json:
            print(json.dumps(result))
            return
        if len(result["tasks"]) > 1:
            for name, accuracy in result["tasks"].items():
                print(f"task {name:>5}  {accuracy:7.2%}")
        score = "Accuracy {accuracy:.2%} on {problems:,} problems ({agent}, {glimpses} glimpses)."
        print(printable(score.format(**result)))
        print(f"The sensor has {describe_fovea(setting.fovea)}. Chance is {result['chance']:.2%}.")
        print(printable(caption(getattr(setting.reasoner, "name", ""), result["reasoner_trained_on"])))
        if evaluation.glimpses_used < setting.glimpses:
            print(f"It stopped after {evaluation.glimpses_used:.2f} glimpses a panel, on average.")
        show_classes(result["balanced_accuracy"], result["majority_baseline"], result["classes"])


def _summary(result: Evaluation, split: str) -> dict[str, Any]:
    setting = result.setting
    return {
        "accuracy": result.accuracy,
        "problems": len(result.task),
        "agent": result.agent,
        "reasoner_trained_on": training_of(setting.reasoner).policies,
        "glimpses": setting.glimpses,
        "glimpses_used": result.glimpses_used,
        "fovea": setting.fovea,
        "chance": float(compute_chance_scores(result).mean(dtype=float)),
        "split": split,
        "tasks": result.by_task,
        "balanced_accuracy": result.balanced_accuracy,
        "majority_baseline": result.majority_baseline,
        "classes": result.by_class,
        "left_out": setting.dataset.left_out,
        "notes": [*runs.notices([setting.reasoner], run_folders([result.agent])), *result.notes],
    } | ({"mean_squared_error": result.error} if result.tasks[0].kind == "numbers" else {})

"""`gap-env train-joint`."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gap_reasoners
from gap_cli.flags import parse
from gap_cli.reports import report_run
from gap_env import InputError
from gap_reasoners.sharing import Sharing
from gap_reasoners.training.config import OF_THE_RUN


@dataclass(frozen=True, kw_only=True)
class TrainJoint:
    """Train reasoners for several environments at once, with parts in common."""

    POSITIONAL = ("envs",)
    envs: tuple[str, ...]
    """Environment ids, each with any flags of `gap-env train` in the same quotes: 'GAP-CVR-v0 --task all'."""
    out: Path
    """A new folder for the run."""
    sharing: Sharing = "reasoner"
    """What the environments have in common. The reasoner is the core."""
    model: str = "relational"
    """The preset of every environment that names none."""
    core: str | None = None
    """Likewise, another core for the model's encoder."""
    shared_rate: float | None = None
    """The learning rate of the shared weights. By default the first environment's."""
    seed: int = 0
    """Of the first weights, the order of the problems and the agents."""
    resume: bool = False
    """Go on from the last checkpoint, if this command was interrupted."""
    device: str = "auto"
    """auto (CUDA, then MPS, then CPU), or a torch device such as cpu or cuda:1."""

    def __call__(self) -> None:
        """Train all the environments together, and print each one's validation accuracy."""
        defaults = {"model": self.model, "core": self.core}
        settings: dict[str, Any] = vars(self) | {"envs": [_settings(line, defaults) for line in self.envs]}
        metrics = next(iter(gap_reasoners.train_joint(**settings).values())).metrics
        for name, accuracy in metrics["datasets"].items():
            print(f"{name:12} {accuracy:7.2%}")
        report_run(metrics, self.out)


def _settings(line: str, defaults: dict[str, Any]) -> dict[str, Any]:
    """Parse one environment's id and flags. `defaults` are the run's values, which those flags override."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = lexer.escape.replace(os.sep, "")  # on Windows, a backslash belongs to a path
    try:
        words = list(lexer)
    except ValueError as error:
        raise InputError(f"Cannot read {line!r}: {error}.") from error
    return parse(gap_reasoners.ReasonerConfig, words, "gap-env train-joint ENV", OF_THE_RUN, defaults)

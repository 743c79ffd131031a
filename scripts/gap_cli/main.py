"""The `gap-env` command."""

import argparse
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from gap_cli.flags import IMPORT_HELP, parse
from gap_env import InputError
from gap_env.messages import showing_warnings, tell
from gap_env.registry import import_registrations

COMMANDS = {
    "demo": ("demo:Demo", "score blind, saliency and learned policies, and show their episodes"),
    "train": ("train:Train", "train a reasoner"),
    "train-joint": (
        "train_joint:TrainJoint",
        "train reasoners for several environments, with parts in common",
    ),
    "pretrain": ("pretrain:Pretrain", "train the object encoder from scratch, on procedural scenes"),
    "train-agent": ("train_agent:TrainAgent", "train a glimpse policy by reinforcement learning"),
    "tune": ("tune:Tune", "search for a reasoner's learning rate and sizes, on validation data"),
    "evaluate": ("evaluate:Evaluate", "score an agent and a reasoner"),
    "predict": ("predict:Predict", "answer for new images, and draw the scanpaths"),
    "benchmark": ("benchmark:Benchmark", "compare agents across glimpse budgets"),
    "render": ("render:Render", "draw episodes to a PNG, PDF, SVG, GIF or MP4 file, or in a window"),
    "play": ("play:Play", "spend the glimpses yourself, against an agent"),
    "generate": ("generate:Generate", "write generated problems as image files"),
    "reproduce": ("reproduce:Reproduce", "run a results table, or an experiment of either paper"),
    "list": ("listing:List", "show the environments, tasks, agents, sensors and models"),
}
"""Each is a dataclass of settings that runs when called. Only the chosen one is imported."""
_USAGE = f"usage: gap-env COMMAND [--import MODULE] [--help]\n{IMPORT_HELP}\n"
_YOUNG_OBJECTS = 50_000
"""Between collections of garbage. At Python's default, walking torch's modules again and again slows a
command's start and its figures."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default the one that this process was given, and return its exit status."""
    gc.set_threshold(_YOUNG_OBJECTS)
    imports = argparse.ArgumentParser("gap-env", add_help=False, allow_abbrev=False)
    imports.add_argument("--import", dest="modules", metavar="MODULE", action="append", default=[])
    common, words = imports.parse_known_args(arguments)
    name, *rest = words or ["--help"]
    if name not in COMMANDS:
        asked = name in ("-h", "--help")
        lines = [f"  {command:12} {summary}" for command, (_, summary) in COMMANDS.items()]
        opening = _USAGE if asked else f"error: unknown command {name!r}. Choose from:"
        print(opening, *lines, sep="\n", file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    command = None
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class's name may lie outside the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with showing_warnings():
            for each in common.modules:
                import_registrations(each)
            command = parsed(name, rest)
            command()
    except (InputError, OSError) as error:
        tell(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        print(f"Interrupted.{_way_on(name, command)}", file=sys.stderr)
        return 130
    return 0


def parsed(name: str, flags: list[str]) -> Any:
    """The settings of the command `name`, which run it when they are called."""
    module, attribute = COMMANDS[name][0].split(":")
    kind = getattr(import_module(f"gap_cli.{module}"), attribute)
    return kind(**parse(kind, flags, f"gap-env {name}"))


def _way_on(name: str, command: object) -> str:
    if hasattr(command, "resume"):
        return " To go on from where it was last saved, run the same command with --resume."
    return " To go on, run the same command again." if name == "reproduce" else ""

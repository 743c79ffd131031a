"""The programs and commands that version 0.1.0's docs showed still work."""

import re
import shlex
from importlib import import_module
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import gap_agents
import gap_env
from fakes import SVRT, run_python
from gap_cli.flags import parse
from gap_cli.main import COMMANDS
from gap_cli.train import Train, train
from gap_env.datasets.folder import Examples

PROGRAMS = Path(__file__).parent / "stored" / "format-1" / "programs"
BLOCKS = (PROGRAMS / "blocks.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["own_agent.py", "own_reasoner.py", "stock_sb3.py"])
def test_an_example_runs(name):
    assert float(run_python(PROGRAMS / name).removeprefix("Accuracy ").rstrip("%\n")) > 40


@pytest.mark.parametrize("code", re.findall(r"```python\n(.*?)```", BLOCKS, re.DOTALL), ids=lambda _: "")
def test_a_python_block_runs(code):
    exec(code, {"gym": gymnasium, "gap_env": gap_env})


def test_every_command_line_is_understood():
    lines = re.findall(r"^gap-env (.*)", BLOCKS.replace("\\\n", ""), re.MULTILINE)
    assert len(lines) > 25
    for name, *words in (shlex.split(line.replace("--seed S", "--seed 0"), comments=True) for line in lines):
        module, attribute = COMMANDS[name][0].split(":")
        command = getattr(import_module(f"gap_cli.{module}"), attribute)
        assert callable(command(**parse(command, words, name)))


def test_the_training_command_takes_arrays(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(20, 16, 16), dtype=np.uint8)
    examples = Examples(images, [0, 1] * 10)
    assert train(Train(env="GAP-Folder-v0", examples=examples, out=tmp_path, steps=2))["finished"]


def test_the_tables_of_names_can_be_added_to(monkeypatch):
    monkeypatch.setitem(gap_agents.AGENTS, "mine", lambda setting, seed: gap_agents.GridAgent())
    monkeypatch.setitem(gap_env.datasets.DATASETS, "Again", "gap_env.datasets.svrt")
    setting = gap_env.make_setting("GAP-Again-v0", reasoner=None)
    assert isinstance(gap_agents.make_agent("mine", setting), gap_agents.GridAgent)
    assert setting.dataset.tasks == gap_env.make_setting(SVRT, reasoner=None).dataset.tasks

"""The library's functions, with names and with objects."""

import dataclasses
import inspect
from functools import partial
from importlib import import_module

import docstring_parser
import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import gap_agents
import gap_env
import gap_reasoners
from commands import refusal, said
from fakes import SVRT, Ragged, Recorder
from gap_cli import flags
from gap_cli.main import COMMANDS
from gap_env import InputError, Problem, Task, evaluate, registry
from tiny import TINY


@pytest.fixture(autouse=True)
def own_names():
    yield
    for each in registry.GROUPS.values():
        for name in each.added():
            del each[name]


class Level(gap_env.Dataset):
    """The answer is a number: how bright the image is."""

    tasks, shape, inverted = (
        (Task("Level", "1", (), "numbers", numbers=1, tolerance=0.1),),
        (1, 1, 16, 16),
        False,
    )

    def __init__(self, size=None):
        self.size, self.asked = size, []

    def problem(self, index):
        self.asked.append(index)
        level = np.random.default_rng(index).random(1, np.float32)
        return Problem([np.full((1, 16, 16), 255 * level[0], np.uint8)], 0, target=level)


def test_a_frame_has_each_problems_answer_and_its_own_fixations(tmp_path):
    result = evaluate(Ragged(), "random", reasoner=Recorder(), size=6, seed=1)
    frame = result.to_frame()
    assert list(frame)[:6] == ["index", "task", "label", "answer", "score", "scanpath"]
    assert list(frame.label) == [Ragged().problem(index).label for index in range(6)]
    assert list(frame.score) == list(frame.label == frame.answer) and list(frame.task[:2]) == [
        "bright",
        "pick",
    ]
    assert [len(path) for path in frame.scanpath[:2]] == [2, 8]
    result.to_csv(tmp_path / "rows.csv")
    stored = pd.read_csv(tmp_path / "rows.csv")
    np.testing.assert_allclose(eval(stored.scanpath[1]), frame.scanpath[1], atol=1e-6)
    assert list(stored.label_name) == list(frame.label_name)
    with pytest.raises(InputError, match="nothing is overwritten"):
        result.to_csv(tmp_path / "rows.csv")
    assert sum(axes.get_visible() for axes in result.plot([0, 1]).axes) == 1 + 4


def test_a_dataset_without_val_lends_a_tenth_and_any_numbers_can_be_learned(tmp_path):
    config = gap_reasoners.ReasonerConfig(env=(data := Level(200)), out=tmp_path, glimpses=1, agent="grid")
    for part in (config.training(None), config.validation()):
        for index in range(part.size):
            part.problem(index)
    assert sorted(data.asked) == list(range(200)) and config.validation().size == 20
    reasoner = gap_reasoners.train(config, steps=150)
    assert evaluate(Level(300), reasoner=reasoner).accuracy > 0.8


def test_a_datasets_options_are_its_loaders_parameters_and_its_split_is_cut_to_size(capsys):
    def load(request, side: int = 16, size=None):
        """Load it.

        Args:
            request: Ignored.
            side: The images' side.
        """
        given.append((side, size))
        return Ragged()

    given = []
    gap_env.register_dataset("Mine", partial(load, side=8))
    assert gym.make("GAP-Mine-v0", side=3, size=5).unwrapped.setting.dataset.size == 5
    line = ["GAP-Mine-v0", "--side", "4", "--option-size", "x", "--size", "2"]
    parsed = flags.parse(gap_env.config.RolloutConfig, line, "")
    assert parsed == {"env": "GAP-Mine-v0", "size": 2, "options": {"side": 4, "size": "x"}}
    assert "side: The images' side." in said(capsys, "list", "GAP-Mine-v0") and given == [(3, None)]


def test_our_names_cannot_be_taken_and_an_unknown_one_says_how_to_add_it(capsys, tmp_path):
    with pytest.raises(InputError, match="has its own agent"):
        gap_env.register_agent("saliency", gap_agents.GridAgent)
    assert "--import" in refusal(capsys, "evaluate", "GAP-Mine-v0")
    assert "no such file" in refusal(capsys, "list", "--import", tmp_path / "absent.py")
    assert "No module named" in refusal(capsys, "list", "--import", "no_such_module")


@pytest.mark.parametrize("wrong", [lambda image: -np.ones(image.shape[1:]), lambda image: image])
def test_a_wrong_saliency_map_is_refused(wrong):
    with pytest.raises(InputError, match="A saliency map must have"):
        evaluate(SVRT, "saliency", saliency=wrong, size=1, reasoner=Recorder())


def test_runs_remember_a_named_saliency_map(tmp_path):
    def top_row(image):
        return np.eye(image.shape[1], 1) * np.ones(image.shape[2])

    gap_env.register_saliency("top", top_row)
    reasoner = gap_reasoners.train(SVRT, agent="saliency", saliency="top", out=tmp_path / "r", **TINY)
    assert (evaluate(SVRT, reasoner=tmp_path / "r", size=2).scanpaths[..., 1] == -1).all()
    gap_agents.train(SVRT, reasoner=reasoner, actions="peaks", steps=0, val_size=1, out=tmp_path / "p")
    # Once the row is spent, peaks lie in the last corner.
    assert (abs(evaluate(SVRT, tmp_path / "p", glimpses=3, size=2).scanpaths[..., 1]) == 1).all()


def test_a_returned_policy_takes_any_budget_and_rounds_leave_the_given_reasoner_alone(tmp_path):
    reasoner = gap_reasoners.train(SVRT, out=tmp_path / "r", **TINY)
    before = evaluate(SVRT, reasoner=reasoner, size=4).beliefs
    agent = gap_agents.train(
        SVRT, reasoner=reasoner, steps=0, rounds=1, reasoner_steps=2, val_size=1, out=tmp_path / "p"
    )
    np.testing.assert_array_equal(evaluate(SVRT, reasoner=reasoner, size=4).beliefs, before)
    given, stored = (evaluate(SVRT, each, glimpses=5, size=2).scanpaths for each in (agent, tmp_path / "p"))
    np.testing.assert_array_equal(given, stored)


def test_a_resumed_benchmark_scores_the_objects_that_it_is_given_now(tmp_path, no_figures):
    flags = {"size": 2, "budgets": [2], "out": tmp_path, "resume": True}
    for agent, expected in ((gap_agents.SaliencyAgent(), False), (gap_agents.GridAgent(), True)):
        frame = gap_agents.benchmark(SVRT, agents={"mine": agent}, **flags).to_frame()
        assert np.array_equal(frame.scanpath[0], [[-0.5, 0], [0.5, 0]]) == expected


def test_every_flag_has_help():
    for module, attribute in (entry.split(":") for entry, _ in COMMANDS.values()):
        command = getattr(import_module(f"gap_cli.{module}"), attribute)
        helps = flags._helps(*reversed(command.__mro__[:-1]))
        assert [each.name for each in dataclasses.fields(command) if not helps.get(each.name)] == []
    for env in map(gap_env.environment_id, gap_env.DATASETS):
        assert all(flags.option_help(env).values())


def exported():
    """The packages' functions and classes, and those classes' own methods unless a base documents them."""
    for package in (gap_env, gap_reasoners, gap_agents):
        for part in (getattr(package, name) for name in package.__all__):
            if inspect.isfunction(part) or inspect.isclass(part):
                yield part
            for name, method in vars(part).items() if inspect.isclass(part) else ():
                if (
                    inspect.isfunction(method)
                    and method.__name__ == name
                    and name[0] != "_"
                    and (method.__doc__ or not inspect.getdoc(method))
                ):
                    yield method


def test_the_public_interface_documents_its_arguments_and_results():
    lacking = []
    for part in exported():
        own = docstring_parser.parse(part.__doc__ or "")
        if inspect.isclass(part):
            described = flags._helps(*(base for base in part.__mro__ if base.__module__.startswith("gap_")))
            takes = inspect.signature(part.__init__).parameters if "__init__" in vars(part) else ()
            gives = None
        else:
            described = {each.arg_name.lstrip("*") for each in own.params}
            takes, gives = inspect.signature(part).parameters, inspect.signature(part).return_annotation
        missing = set(takes) - set(described) - {"self", "args", "kwargs"}
        if missing or not own.short_description or (gives is not None and not own.returns):
            lacking.append((part.__qualname__, missing))
    assert not lacking, str(lacking)

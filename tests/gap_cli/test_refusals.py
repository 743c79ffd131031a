"""Nothing half-written passes as whole, and bad input is refused at once with its cause."""

import json
import os
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import PIL.Image
import pytest
from stable_baselines3 import PPO

import folder_sample
from commands import printed, refusal, said
from fakes import SVRT, Recorder, episode, run_python
from gap_agents.learned.agent import PolicyAgent
from gap_cli.train import Train, train
from gap_env import InputError, Planner, evaluate, make_setting
from gap_env.datasets import load_dataset
from gap_env.errors import InputWarning
from gap_reasoners.storage import loading, runs
from tiny import TINY, kills, tiny_reasoner

ENV = "GAP-Folder-v0"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return tiny_reasoner(tmp_path_factory.mktemp("sound") / "run")


@pytest.fixture
def run(sound, tmp_path):
    return Path(shutil.copytree(sound, tmp_path / "run"))


def test_a_killed_run_says_that_it_is_unfinished(tmp_path, capsys):
    with kills(tmp_path / "run") as copies:
        train(Train(env=SVRT, out=tmp_path / "run", **TINY))
    killed = next(copy for copy in copies if (copy / runs.WEIGHTS).exists() and not runs.finished(copy))
    with pytest.warns(InputWarning, match="is unfinished"):
        make_setting(SVRT, reasoner=killed)
    given = (SVRT, "--size", 2, "--reasoner", killed)
    assert said(capsys, "evaluate", *given).count("is unfinished") == 1
    assert "is unfinished" in printed(capsys, "evaluate", *given)["notes"][0]
    flags = ("--agents", "grid", "--budgets", 2, "--seeds", 1, "--workers", 1, "--figures", "png")
    said(capsys, "benchmark", *given, *flags, "--out", tmp_path / "report")
    assert "is unfinished" in (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert printed(capsys, "evaluate", *given[:-1], tmp_path / "run")["notes"] == []


@pytest.mark.parametrize("exists", [False, True])
def test_a_killed_export_leaves_nothing_to_read_and_can_be_run_again(tmp_path, capsys, exists):
    out = tmp_path / "exports/out"
    (out if exists else out.parent).mkdir(parents=True)
    command = ("generate", SVRT, "--split", "test", "--size", 4, "--out")
    with kills(out.parent) as copies:
        said(capsys, *command, out)
    partial = [copy / "out" for copy in copies if 0 < len(list(copy.rglob("*.png"))) < 4]
    assert len(partial) == 3
    for killed in partial:
        with pytest.raises(InputError, match=r"does not exist|holds no SVRT images"):
            load_dataset(SVRT, split="test", data=killed)
        said(capsys, *command, killed)
        assert (
            len(list(killed.parent.rglob("*.png"))) == load_dataset(SVRT, split="test", data=killed).size == 4
        )


def test_weights_with_zeroed_bytes_are_refused(run, capsys):
    content = (run / runs.WEIGHTS).read_bytes()
    middle = len(content) * 3 // 4
    (run / runs.WEIGHTS).write_bytes(content[:middle] + bytes(4_096) + content[middle + 4_096 :])
    assert "weights.safetensors does not match its checksum" in refusal(
        capsys, "evaluate", SVRT, "--reasoner", run
    )


def test_a_lost_record_of_images_is_refused(tmp_path, capsys):
    data = folder_sample.write(tmp_path / "data")
    run = tiny_reasoner(tmp_path / "run", ENV, data=data)
    Path(run, "images.safetensors").unlink()
    assert "images.safetensors is missing" in refusal(
        capsys, "evaluate", ENV, "--data", data, "--reasoner", run
    )


def test_a_truncated_jpeg_is_named_before_training(tmp_path, capsys):
    data = folder_sample.write(tmp_path / "data")
    last = load_dataset(ENV, data=data)
    file = Path(last.origin(last.size - 1))
    PIL.Image.effect_noise((48, 48), 60).save(jpeg := file.with_suffix(".jpg"))
    jpeg.write_bytes(jpeg.read_bytes()[:-500])
    file.unlink()
    assert str(jpeg) in refusal(capsys, "train", ENV, "--data", data, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("evaluate --size 10000000000", "size can be at most"),
        ("generate --size 10000000000 --out new", "size can be at most"),
        ("train --batch 1000000 --out new", "batch can be at most"),
        ("train --train-size 1000000000 --out new", "train_size can be at most"),
        ("train --val-size 1000000000 --out new", "val_size can be at most"),
        ("train --seed 99999999999999999999999 --out new", "seed can be at most"),
        ("train --rate inf --out new", "positive and finite"),
        ("benchmark --seeds 1000000000 --out new", "seeds can be at most"),
        ("benchmark --agents x=grid x=saliency --size 2 --out new", "Two different agents are named 'x'"),
        ("benchmark --agents random=grid --size 2 --out new", "Two different agents are named 'random'"),
    ],
)
def test_absurd_flags(command, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    name, *flags = command.split()
    assert cause in refusal(capsys, name, SVRT, *flags)
    assert not Path("new").exists()


def test_a_colour_run_refuses_grey(tmp_path, capsys):
    data = folder_sample.write(tmp_path / "data")
    run = tiny_reasoner(tmp_path / "run", ENV, data=data, colour=True)
    cause = refusal(capsys, "evaluate", ENV, "--data", data, "--reasoner", run, "--colour", False)
    assert "trained on colour images" in cause and "Leave out --colour" in cause


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda entry: entry.update(agent=3), "agent must be text, not 3"),
        (lambda entry: entry["data"].update(options=1), "options must be an object, not 1"),
        (lambda entry: entry["data"].update(data_seed="a"), "data_seed must be a whole number"),
        (lambda entry: entry.pop("blueprint"), "has no blueprint"),
    ],
)
def test_a_wrong_value_in_a_runs_settings_is_named(run, capsys, edit, cause):
    settings = json.loads((run / runs.SETTINGS).read_bytes())
    edit(settings["environments"][SVRT])
    (run / runs.SETTINGS).write_text(json.dumps(settings))
    assert cause in refusal(capsys, "evaluate", SVRT, "--reasoner", run)


@pytest.mark.parametrize("bug", [TypeError, AttributeError, KeyError, RuntimeError])
def test_our_own_bug_is_not_reported_as_damage(run, monkeypatch, bug):
    def broken(*_):
        raise bug("ours")

    monkeypatch.setattr(loading, "Network", broken)
    with pytest.raises(bug, match="ours"):
        loading.load_reasoner(run, SVRT)


class Short(Planner):
    def plan(self, image, glimpses):
        return np.zeros((glimpses - 1, 2))


def test_a_plan_with_too_few_fixations():
    arguments = {"reasoner": Recorder(), "glimpses": 3, "size": 2}
    with pytest.raises(InputError, match=r"Short\.plan gave the shape \(2, 2\), not \(3, 2\)"):
        evaluate(make_setting(SVRT, **arguments), Short())
    with pytest.raises(InputError, match=r"Short\.plan"):
        episode(gym.make(SVRT, **arguments), Short())


def test_a_policy_is_scored_with_the_actions_that_it_was_trained_with(tmp_path):
    env = gym.make(SVRT, actions="relative", history=2, reasoner=Recorder(), glimpses=3)
    PPO("MultiInputPolicy", env, n_steps=64, device="cpu").save(tmp_path / "model")
    policy = PPO.load(tmp_path / "model", device="cpu").policy
    assert (PolicyAgent(policy).actions, PolicyAgent(policy).history) == ("relative", 2)
    with pytest.raises(InputError, match="trained with actions='relative', not 'absolute'"):
        PolicyAgent(policy, "absolute")
    policy.action_space = gym.spaces.Box(-1, 1, (2,))  # as a wrapper would replace it
    with pytest.raises(InputError, match="does not tell which actions"):
        PolicyAgent(policy)


def test_names_that_the_terminal_cannot_encode_are_escaped(tmp_path):
    data = folder_sample.write(tmp_path / "data")
    (data / "disc").rename(data / "круг")
    run = tiny_reasoner(tmp_path / "run", ENV, data=data)
    code = "import sys; from gap_cli.main import main; sys.exit(main())"
    arguments = ("evaluate", ENV, "--data", data, "--reasoner", run)
    assert "\\u043a" in run_python("-c", code, *arguments, env=os.environ | {"PYTHONIOENCODING": "ascii"})

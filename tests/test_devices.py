"""Every network goes to the device that was asked for, and gives the same answers there."""

import multiprocessing
import shlex
import sys
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pygame
import pytest
import torch

import gap_agents
import gap_reasoners
from accelerator import DEVICE, Accelerator
from commands import refusal, said
from fakes import SVRT, run_python
from gap_agents.learned.retinotopic_agent import RetinotopicAgent
from gap_cli.main import COMMANDS, main
from gap_cli.reproduce import two_stage
from gap_cli.reproduce.grids import Grid
from gap_env import evaluate, generate, make_agent, make_setting
from gap_env.rendering import METADATA
from gap_reasoners.devices import resolve_device
from gap_reasoners.storage.checkpoints import Checkpoint
from gap_reasoners.training import augmentation
from tiny import TINY

THERE = DEVICE.type
requires_fork = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")


@pytest.fixture
def streams(monkeypatch):
    """The states that the device's random stream has been set to."""
    states = [torch.tensor([7], dtype=torch.uint8)]
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda device: states[-1])
    monkeypatch.setattr(torch.mps, "set_rng_state", lambda state, device: states.append(state))
    with Accelerator():
        yield states


def test_the_pretended_device_has_a_real_ones_rules(streams):
    there = torch.nn.Linear(2, 2).to(DEVICE)(torch.ones(2, device=DEVICE)).detach()
    assert there.device == DEVICE and there.cpu().numpy().shape == (2,)
    for wrong in (there.numpy, there.double, lambda: there + torch.ones(2)):
        with pytest.raises((TypeError, RuntimeError)):
            wrong()


@pytest.mark.parametrize(
    ("env", "flags"),
    [
        (SVRT, {"task": "1,2"}),
        ("GAP-RAVEN-v0", {}),
        ("GAP-CVR-v0", {"model": "engineered", "core": "symbolic"}),
        (SVRT, {"model": "abstractor"}),
        (SVRT, {"model": "transformer"}),
        (SVRT, {"core": "cnn", "adapter": True}),
    ],
    ids=str,
)
def test_a_reasoner_trains_and_answers_there_as_on_the_cpu(env, flags, streams, tmp_path):
    reasoner = gap_reasoners.train(env, out=tmp_path, device=THERE, **TINY | flags)
    assert {weight.device for weight in reasoner.network.parameters()} == {DEVICE}
    there, here = (evaluate(env, reasoner=tmp_path, size=4, device=each) for each in (THERE, "cpu"))
    assert there.setting.reasoner.network.device == DEVICE != here.setting.reasoner.network.device
    np.testing.assert_allclose(there.beliefs, here.beliefs, atol=0.05)


def test_rewards_policies_benchmarks_and_predictions_run_there(streams, tmp_path):
    env = gym.make(SVRT, reward="dense", device=THERE).unwrapped
    env.reset(seed=0)
    assert env.step(np.zeros(2))[1] != 0 and env.setting.reasoner.network.device == DEVICE
    flags = {"glimpses": 2, "device": THERE}
    small = {"steps": 1, "val_size": 2, "imitate": "grid", "imitation_steps": 1, "reasoner_steps": 1}
    agent = gap_agents.train(SVRT, out=tmp_path / "policy", rounds=1, **small, **flags)
    assert isinstance(agent, RetinotopicAgent)
    assert {weight.device for weight in agent.network.parameters()} == {DEVICE}
    assert gap_agents.benchmark(SVRT, agents=[agent, "learned"], size=2, **flags).rows
    generate(SVRT, size=2, out=tmp_path / "files")
    assert len(gap_reasoners.predict("shipped", tmp_path / "files", task=1, **flags)) == 2
    assert gap_reasoners.pretrain(tmp_path / "encoder", steps=1, casts=3, device=THERE)


def test_a_language_core_loads_on_the_cpu_after_training_elsewhere(streams, tmp_path):
    transformers = pytest.importorskip("transformers")
    config = transformers.BertConfig(
        vocab_size=8, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8
    )
    transformers.BertModel(config).save_pretrained(model := tmp_path / "model")
    flags = {"core": "language", "language_model": str(model), "device": THERE}
    gap_reasoners.train(SVRT, out=tmp_path / "run", **TINY | flags)
    assert np.isfinite(evaluate(SVRT, reasoner=tmp_path / "run", size=2, device="cpu").beliefs).all()


def test_a_checkpoint_holds_the_devices_random_stream(streams, tmp_path):
    checkpoint = Checkpoint(tmp_path, [torch.nn.Linear(1, 1).to(DEVICE)], [])
    checkpoint.save({"step": 1})
    streams.append(torch.tensor([8], dtype=torch.uint8))
    checkpoint.restore()
    assert [each.item() for each in streams] == [7, 8, 7]


@requires_fork
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_auto_is_cuda_then_mps_then_the_cpu_and_the_cpu_in_a_forked_worker(monkeypatch):
    for cuda, mps, expected in ((False, False, "cpu"), (False, True, "mps"), (True, True, "cuda")):
        monkeypatch.setattr(torch.cuda, "is_available", lambda cuda=cuda: cuda)
        monkeypatch.setattr(torch.mps, "is_available", lambda mps=mps: mps)
        assert resolve_device("auto").type == expected
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(resolve_device, ["auto"]).type == "cpu"


def test_every_command_with_a_network_takes_a_device_and_names_a_wrong_one(capsys):
    for name in COMMANDS.keys() - {"generate", "list"}:
        with pytest.raises(SystemExit):
            main([name, "--help"])
        assert "--device" in capsys.readouterr().out, name
    assert "Cannot use the device gpu" in refusal(capsys, "evaluate", SVRT, "--device", "gpu")


FORK_BEFORE_IMPORT = """
import multiprocessing, torch

def get_auto_device():
    from gap_reasoners.devices import resolve_device
    return resolve_device("auto").type

torch.cuda.is_available = lambda: True
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(get_auto_device), get_auto_device())
"""


@requires_fork
def test_auto_is_the_cpu_in_a_worker_that_was_forked_before_the_import():
    assert run_python("-c", FORK_BEFORE_IMPORT).split() == ["cpu", "cuda"]


def test_augmentation_resamples_on_the_device_as_border_padding_does():
    generator = torch.Generator().manual_seed(0)
    glimpses, points = torch.rand(2, 3, 7, 7, generator=generator), torch.randn(7, 7, 2, generator=generator)
    expected = torch.nn.functional.grid_sample(
        glimpses, points.expand(2, -1, -1, -1), padding_mode="border", align_corners=False
    )
    with Accelerator():
        actual = augmentation._resampled(glimpses.to(DEVICE), points.to(DEVICE)).cpu()
    torch.testing.assert_close(actual, expected)


_TRAINING = "--steps 1 --batch 2 --val-size 2 --glimpses 2"
_POLICY = f"train-agent {SVRT} --glimpses 2 --steps 1 --val-size 2 --out run"
COMMAND_LINES = [
    "demo --size 2 --out demo.png",
    f"train {SVRT} {_TRAINING} --out run",
    f"train-joint '{SVRT} {_TRAINING}' 'GAP-CVR-v0 {_TRAINING}' --out run",
    "pretrain --steps 1 --casts 3 --out run",
    f"{_POLICY} --stop --belief --cost 0.1 --group 2",
    f"{_POLICY} --reasoner new",
    f"{_POLICY} --fovea none --periphery thumbnail --group 2",
    f"tune {SVRT} {_TRAINING} --trials 1 --out run",
    f"evaluate {SVRT} --size 2 --agent learned",
    "predict shipped images --task 1",
    f"benchmark {SVRT} --size 2 --budgets 2 --seeds 1 --agents learned --out run",
    f"render {SVRT} --agent learned --glimpses 2 --out episode.png",
    f"play {SVRT} --agent learned --glimpses 1 --episodes 1",
    "reproduce consistency --rows reasoner --seeds 1 --out run",
]


def test_command_lines_cover_every_command_with_a_network():
    assert {line.split()[0] for line in COMMAND_LINES} == COMMANDS.keys() - {"generate", "list"}


@pytest.mark.parametrize("line", COMMAND_LINES)
def test_command_runs_on_the_device(line, streams, tmp_path, monkeypatch, capsys, no_figures):
    monkeypatch.chdir(tmp_path)
    prepare = {"predict": generate_images, "play": mock_player, "reproduce": shrink_experiments}
    prepare.get(line.split()[0], lambda _: None)(monkeypatch)
    if line.startswith("tune"):
        pytest.importorskip("optuna")
    # It runs on the CPU, before a new network is moved.
    monkeypatch.setattr("gap_reasoners.training.jobs.take_census", lambda *_: None)
    layer_devices = set()
    hook = torch.nn.modules.module.register_module_forward_hook(
        lambda module, *_: layer_devices.update(weight.device for weight in module.parameters(recurse=False))
    )
    with hook:
        said(capsys, *shlex.split(line), "--device", THERE)
    assert layer_devices == {DEVICE}


def generate_images(monkeypatch):
    generate(SVRT, size=2, out="images")


def mock_player(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("gap_cli.play.has_display", lambda: True)
    click = pygame.event.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=(200, 300))
    events = iter([click, *[pygame.event.Event(pygame.KEYDOWN, key=0, unicode="1")] * 2])
    monkeypatch.setattr("gap_cli.game.Game._input", lambda self: next(events, None))
    monkeypatch.setitem(METADATA, "render_fps", 1_000)


def shrink_experiments(monkeypatch):
    domain = replace(two_stage.DOMAINS["SVRT"], quick=(2, 1, 2))
    monkeypatch.setattr(two_stage, "DOMAINS", {"SVRT": domain})
    monkeypatch.setattr(
        two_stage,
        "_grid",
        lambda request, title, lines, seeds, **_: Grid(
            title, "", ["SVRT"], [replace(line, published=()) for line in lines], seeds
        ),
    )
    monkeypatch.setattr("gap_reasoners.training.consistency._STEPS", 2)


def test_shipped_policy_is_on_the_cpu_in_a_worker_whose_parent_loaded_it(streams, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    for is_forked, expected in ((False, DEVICE), (True, torch.device("cpu"))):
        monkeypatch.setattr("gap_reasoners.devices._forked", is_forked)
        agent = make_agent("learned", make_setting(SVRT, reasoner=None))
        assert {weight.device for weight in agent.network.parameters()} == {expected}

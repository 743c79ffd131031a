import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from fakes import SVRT
from gap_agents import make_agent
from gap_cli.main import main, parsed
from gap_env import InputError, make_setting
from gap_reasoners import ReasonerConfig, load_reasoner, train_joint
from gap_reasoners.storage import runs
from gap_reasoners.training.consistency import consistency
from gap_reasoners.training.loop import _timetable
from gap_reasoners.training.optimiser import Schedule

CVR, ART = "GAP-CVR-v0", "GAP-ART-v0"


def small(env, **flags):
    return {"env": env, "steps": 4, "batch": 4, "train_size": 8, "val_size": 4} | flags


def alike(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


@pytest.mark.parametrize(
    ("mode", "trunk", "core"),
    [("nothing", False, False), ("encoder", True, False), ("reasoner", False, True), ("both", True, True)],
)
def test_a_sharing_mode_shares_what_it_names(mode, trunk, core, tmp_path):
    reasoners = train_joint([small(SVRT), small(CVR)], out=tmp_path, sharing=mode)
    first, second = (each.network for each in reasoners.values())
    assert alike(first.encoder.trunk, second.encoder.trunk) == trunk
    assert alike(first.core["within"], second.core["within"]) == core
    assert list(reasoners) == [SVRT, CVR]


def test_the_command_takes_flags_for_each_environment(tmp_path, capsys):
    few = "--steps 3 --batch 2 --train-size 4 --val-size 2"
    envs = [f"{SVRT} --task 1,2 {few} --rate 0.01", f"{CVR} {few} --entry 5"]
    assert main(["train-joint", *envs, "--core", "graph", "--out", str(tmp_path)]) == 0
    entries = json.loads((tmp_path / "settings.json").read_text())["environments"]
    assert [(each["training"]["rate"], each["training"]["entry"]) for each in entries.values()] == [
        (0.01, 0),
        (0.006, 5),
    ]
    assert {each["blueprint"]["core"]["name"] for each in entries.values()} == {"graph"}
    assert main(["evaluate", CVR, "--reasoner", str(tmp_path), "--size", "4"]) == 0
    assert main(["evaluate", ART, "--reasoner", str(tmp_path), "--size", "4"]) == 1
    assert f"gap-env train {ART}" in capsys.readouterr().err


def test_a_dataset_waits_for_its_entry_epoch_and_gets_all_its_steps():
    turns, counts = _timetable([Schedule(100), Schedule(40, entry=6)], 0)
    assert (turns[:60] == 0).all() and turns[60:64].any()
    np.testing.assert_array_equal(counts[turns == 1], np.arange(40))


def test_each_dataset_and_the_shared_core_have_their_own_rate(tmp_path):
    still = [small(SVRT, rate=1e-12), small(CVR, rate=1e-12)]
    train_joint(still, out=tmp_path / "still", sharing="reasoner")
    train_joint([still[0], small(CVR)], out=tmp_path / "own", sharing="reasoner")
    train_joint(still, out=tmp_path / "shared", sharing="reasoner", shared_rate=0.01)
    before = runs.read_weights(tmp_path / "still")
    for run, owners in (("own", {"CVR"}), ("shared", {"shared"})):
        after = runs.read_weights(tmp_path / run)
        moved = {name for name in after if not torch.allclose(before[name], after[name], atol=1e-7)}
        # The stage across panels has one user here, so it follows that one's rate.
        assert {
            name.split("/")[0] for name in moved if "across" not in name and "bridge" not in name
        } == owners


def test_a_frozen_core_and_a_shortened_frozen_encoder_stay_as_they_were_borrowed(tmp_path):
    source, own, out = (tmp_path / name for name in ("source", "own", "out"))
    train_joint([small(SVRT), small(ART)], out=source, sharing="reasoner")
    train_joint([small(CVR, depth=2)], out=own)
    flags = {
        "encoder_from": str(own),
        "core_from": str(source),
        "freeze": ("encoder", "core"),
        "adapter": True,
    }
    train_joint([small(CVR, **flags)], out=out, seed=1)
    network = load_reasoner(out, CVR).network
    assert alike(network.core["within"], load_reasoner(source, SVRT).network.core["within"])
    assert alike(network.encoder.trunk[0], load_reasoner(own, CVR).network.encoder.trunk[0])
    assert not torch.equal(network.adapter[0].weight, torch.eye(64))
    with pytest.raises(InputError, match="no encoder that fits"):
        train_joint([small(ART, encoder_from=str(own))], out=tmp_path / "new")


@pytest.mark.parametrize(
    ("envs", "cause"),
    [
        ([small(SVRT), small(SVRT, task="2")], "each environment once"),
        ([small(SVRT), small(CVR, core="graph")], "cannot share"),
        ([small(SVRT, entry=10)], "entry epoch"),
        ([small(SVRT, relations=("geometry", "magic"))], "Unknown relation"),
    ],
)
def test_envs_that_do_not_fit_are_refused(envs, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train_joint(envs, out=tmp_path / "run", sharing="reasoner")
    assert not list(tmp_path.iterdir())


def test_a_trained_reasoner_is_more_consistent_than_an_untrained_one(tmp_path):
    scores = []
    for name, rate in (("untrained", 1e-12), ("trained", 3e-3)):
        train_joint(
            [small(CVR, task="pos", steps=60, batch=16, train_size=128, rate=rate)], out=tmp_path / name
        )
        training, test = (
            make_setting(CVR, "pos", split, size=128, reasoner=tmp_path / name) for split in ("train", "test")
        )
        scores.append(consistency(test.reasoner.network, make_agent("centres-only", test), training, test))
    assert scores[0] < 0.6 and scores[1] > 0.85


def parse_joint_configs(monkeypatch, *arguments):
    """Return the configs that `gap-env train-joint` would train."""
    configs = []

    def record_configs(given_configs, *_):
        configs.extend(given_configs)
        raise InterruptedError

    monkeypatch.setattr("gap_reasoners.training.run.train_networks", record_configs)
    with pytest.raises(InterruptedError):
        parsed("train-joint", [*arguments, "--out", "run"])()
    return configs


@pytest.mark.parametrize("separator", [" ", "="])
def test_inner_flags_override_outer_ones_with_default_values(separator, monkeypatch):
    inner = f"{SVRT} --model{separator}{ReasonerConfig.model} --core{separator}None"
    configs = parse_joint_configs(monkeypatch, inner, CVR, "--model", "engineered", "--core", "graph")
    assert [(config.model, config.core) for config in configs] == [
        ("relational", None),
        ("engineered", "graph"),
    ]


def test_inner_flags_keep_the_backslashes_of_windows_paths(monkeypatch):
    monkeypatch.setattr("gap_cli.train_joint.os", SimpleNamespace(sep="\\"))
    (config,) = parse_joint_configs(monkeypatch, rf"{SVRT} --data C:\data\#1")
    assert str(config.data) == r"C:\data\#1"

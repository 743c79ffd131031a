"""Loading a run, a policy or a dataset executes no code from it, and refuses absurd sizes."""

import json
import pickle
import shutil
import zipfile
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import torch

from fakes import SVRT
from gap_agents import PolicyConfig, make_agent
from gap_agents import train as train_agent
from gap_env import InputError, make_setting
from gap_env.datasets import load_dataset
from gap_env.datasets.art.glyphs import _read_tile
from gap_env.datasets.cache import cached, read_arrays
from gap_env.datasets.cophy.files import _array
from gap_reasoners.storage import runs
from tiny import tiny_reasoner

ENTRY = f"environments/{SVRT}"
BLUEPRINT = f"{ENTRY}/blueprint"


class Trap:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture
def trap(tmp_path, monkeypatch):
    """Springs if it is unpickled, or if the module `trap` is imported."""
    sprung = tmp_path / "sprung"
    (tmp_path / "trap.py").write_text(f"open({str(sprung)!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    yield Trap(sprung)
    assert not sprung.exists()


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    reasoner = tiny_reasoner(root / "reasoner")
    train_agent(PolicyConfig(env=SVRT, reasoner=reasoner, out=root / "policy", steps=0, val_size=1))
    return root


@pytest.fixture
def root(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "runs")


def load(root):
    setting = make_setting(SVRT, reasoner=root / "reasoner")
    return make_agent(setting.reasoner.agent, setting), make_agent(root / "policy", setting)


@pytest.mark.parametrize(
    ("run", "key", "value", "cause"),
    [
        ("reasoner", f"{BLUEPRINT}/encoder/name", "trap:Encoder", "Unknown encoder"),
        ("reasoner", f"{BLUEPRINT}/encoder/relations", ["trap.Relation"], "Unknown relation"),
        ("reasoner", f"{BLUEPRINT}/core/name", "trap.Core", "Unknown core"),
        ("reasoner", f"{BLUEPRINT}/sensor/name", "trap:Sensor", "Unknown sensor"),
        ("reasoner", f"{ENTRY}/agent", "trap:Agent", "Unknown agent"),
        ("reasoner", f"{BLUEPRINT}/encoder/width", 10**9, "width can be at most"),
        ("reasoner", f"{BLUEPRINT}/encoder/depth", 10**9, "depth can be at most"),
        ("reasoner", f"{BLUEPRINT}/core/layers", 10**9, "layers can be at most"),
        ("reasoner", f"{BLUEPRINT}/core", {"name": "cnn", "width": 4096, "layers": 256}, "layers × width²"),
        ("reasoner", f"{BLUEPRINT}/core/width", 1e9, "damaged"),
        ("reasoner", f"{BLUEPRINT}/core/width", -1, "whole number"),
        ("reasoner", f"{BLUEPRINT}/channels", 10**9, "channels can be at most"),
        ("reasoner", f"{BLUEPRINT}/room", [10**9, 1], "glimpses can be at most"),
        ("reasoner", f"{BLUEPRINT}/sensor/rings", 10**9, "samples in a glimpse"),
        ("reasoner", f"{BLUEPRINT}/sensor/outer", 1e9, "radius can be at most"),
        ("reasoner", f"{BLUEPRINT}/tasks", [], "damaged"),
        ("reasoner", "environments", {}, "damaged"),
        ("reasoner", "environments", [], "damaged"),
        ("policy", "design/algorithm", "trap:Algorithm", "Unknown algorithm"),
        ("policy", "design/sensor/name", "trap:Sensor", "Unknown sensor"),
        ("policy", "design/policy_class", "trap.Policy", "damaged"),
        ("policy", "design/history", 10**4, "history can be at most"),
        ("policy", "design/sensor/angles", 10**9, "samples in a glimpse"),
        ("policy", "design/image_shape", [1, 10**9, 10**9], "images can be at most"),
    ],
)
def test_settings_name_no_code_and_no_absurd_size(run, key, value, cause, root, trap):
    path, (*parents, name) = root / run / runs.SETTINGS, key.split("/")
    settings = json.loads(path.read_bytes())
    reduce(dict.get, parents, settings)[name] = value
    path.write_text(json.dumps(settings))
    with pytest.raises(InputError, match=cause):
        load(root)


@pytest.mark.parametrize("run", ["reasoner", "policy"])
@pytest.mark.parametrize("name", [runs.WEIGHTS, runs.SETTINGS])
def test_a_pickle_in_a_run_is_damage(run, name, root, trap):
    load(root)
    for write in (lambda path: path.write_bytes(pickle.dumps(trap)), lambda path: torch.save(trap, path)):
        write(root / run / name)
        with pytest.raises(InputError, match="is damaged"):
            load(root)


def test_no_reader_of_arrays_unpickles(trap, tmp_path):
    np.save(tmp_path / "object.npy", np.array([trap]))
    np.savez(tmp_path / "object.npz", image=np.array([trap]))
    (tmp_path / "bare.npy").write_bytes(pickle.dumps(trap))
    for name in ("object.npy", "bare.npy"):
        for read in (read_arrays, _read_tile, _array):
            with pytest.raises(InputError, match=name):
                read(tmp_path / name)
    with pytest.raises(InputError, match="not plain arrays"):
        read_arrays(tmp_path / "object.npz")


def test_a_pickled_puzzle_is_refused_and_a_pickled_cache_entry_is_rebuilt(trap, tmp_path, monkeypatch):
    for folder, name in (("center_single", "RAVEN_0_train.npz"), ("toy-v1", "entry.npz")):
        (tmp_path / folder).mkdir()
        np.savez(tmp_path / folder / name, image=np.array([trap]), names=["image"], target=0)
    with pytest.raises(InputError, match="not plain arrays"):
        load_dataset("GAP-RAVEN-v0", data=tmp_path).problem(0)
    monkeypatch.setenv("GAP_ENV_CACHE", str(tmp_path))
    assert cached("toy", 1, "entry", lambda: {"image": np.ones(1)})["image"] == 1


def test_an_array_that_claims_an_absurd_size_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive, archive.open("image.npy", "w") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "|u1", "fortran_order": False, "shape": (10**15,)}
        )
    with pytest.raises(InputError, match="damaged"):
        read_arrays(tmp_path / "huge.npz")

import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from gap_cli.main import main
from gap_env import InputError
from gap_env.datasets import load_dataset
from gap_env.datasets.svrt.files import export
from gap_reasoners import load_reasoner
from gap_reasoners.encoders.objects.perceiver import SHIPPED_ENCODER
from gap_reasoners.pretraining import training
from gap_reasoners.pretraining.casts import random_casts
from gap_reasoners.pretraining.examples import make_examples
from gap_reasoners.pretraining.training import pretrain
from gap_reasoners.storage import checkpoints, runs
from tiny import tiny_reasoner

SMALL = {"steps": 4, "casts": 3}


def test_scenes_depend_only_on_the_seed_and_their_number():
    first, again, other = (make_examples(0, number, 3) for number in (5, 5, 6))
    assert np.array_equal(first.views.what, again.views.what)
    assert not np.array_equal(first.objects["box"][:3], other.objects["box"][:3])


def test_the_world_has_every_kind_of_object_and_ground():
    examples = make_examples(0, 0, 48)
    shares = (examples.objects["properties"] > 0.5).mean(0)
    assert shares.min() > 0.01 and shares.max() < 0.9
    grey = (examples.views.what[:, :1] == examples.views.what).all((1, 2, 3))
    assert 0.2 < grey.mean() < 0.8


def test_only_the_detailed_world_has_clusters():
    def kinds(detailed):
        casts = [random_casts(np.random.default_rng(seed), detailed)[1][0] for seed in range(60)]
        return {getattr(member.shape, "kind", "solid") for cast in casts for member in cast}

    assert kinds(True) - kinds(False) == {"cluster"}


def test_a_second_stage_goes_on_from_the_weights_of_the_first(tmp_path):
    flags = ["--part", "describer", "--steps", "2", "--casts", "3", "--rate", "1e-7", "--detailed"]
    assert main(["pretrain", *flags, "--start", str(SHIPPED_ENCODER), "--out", str(tmp_path / "own")]) == 0
    first, second = (runs.read_weights(each / "describer") for each in (SHIPPED_ENCODER, tmp_path / "own"))
    assert all(torch.allclose(first[name], second[name], atol=1e-3) for name in first)
    assert main(["pretrain", *flags, "--start", str(tmp_path / "none"), "--out", str(tmp_path / "b")]) == 1


def test_the_world_loads_no_benchmarks_generator():
    code = (
        "import sys, gap_reasoners.pretraining.examples as e; e.make_examples(0, 0, 8, True);"
        "print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    generators = ("svrt", "svrt_ood", "art", "clevr_art", "raven", "cvr", "bongard_logo", "vqa", "cophy")
    assert "gap_env.damage" in loaded.split()
    assert not {f"gap_env.datasets.{name}" for name in generators} & set(loaded.split())


def test_a_reasoner_trains_on_an_encoder_of_ones_own_and_keeps_it(tmp_path):
    assert main(["pretrain", "--out", str(tmp_path / "own"), "--steps", "2", "--casts", "3"]) == 0
    run = tiny_reasoner(tmp_path / "run", encoder_from=str(tmp_path / "own"))
    lessons = ["GAP-SVRT-v0 --encoder-from " + str(tmp_path / "own"), "GAP-CVR-v0"]
    assert main(["train-joint", *lessons, "--out", str(tmp_path / "mixed")]) == 1
    stored = runs.read_weights(tmp_path / "own" / "describer") | runs.read_weights(
        tmp_path / "own" / "finder"
    )
    (tmp_path / "own").rename(tmp_path / "gone")
    kept = load_reasoner(run, "GAP-SVRT-v0").network.encoder.perceiver.state_dict()
    assert kept.keys() == stored.keys()
    assert all(torch.equal(kept[name], stored[name].float()) for name in kept)


@pytest.mark.parametrize("part", ["finder", "describer"])
def test_an_interrupted_run_ends_with_the_same_weights(part, tmp_path, monkeypatch):
    pretrain(tmp_path / "whole", part=part, **SMALL)
    step = training.Optimiser.step

    def interrupted(self, done):
        if done > 0.5:
            raise KeyboardInterrupt
        step(self, done)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "INTERVAL", -1)
        patch.setattr(training.Optimiser, "step", interrupted)
        pretrain(tmp_path / "broken", part=part, **SMALL)
    assert checkpoints.read_progress(tmp_path / "broken" / part)["step"] == 2
    pretrain(tmp_path / "broken", part=part, resume=True, **SMALL)
    whole, broken = (runs.read_weights(tmp_path / name / part) for name in ("whole", "broken"))
    assert all(torch.equal(whole[name], broken[name]) for name in whole)
    assert json.loads((tmp_path / "broken" / part / runs.METRICS).read_text())["finished"]


@pytest.mark.parametrize("flags", [{"steps": 0}, {"casts": 1}, {"rate": -1.0}, {"seed": -1}])
def test_absurd_settings_are_refused(flags):
    with pytest.raises(InputError, match=next(iter(flags))):
        pretrain("unused", **flags)


def test_an_encoder_of_ones_own_serves_for_stored_images_too(tmp_path):
    for split in ("train", "val"):
        export(load_dataset("GAP-SVRT-v0", split=split, size=8), split, tmp_path / "images")
    run = tiny_reasoner(tmp_path / "run", data=tmp_path / "images", encoder_from=str(SHIPPED_ENCODER))
    assert len(load_reasoner(run, "GAP-SVRT-v0").seen.prints) == 10

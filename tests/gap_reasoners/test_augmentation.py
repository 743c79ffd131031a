"""Augmented glimpses are what the sensor would have seen of a changed image."""

import numpy as np
import pytest
import torch

import gap_reasoners
from gap_env.datasets import load_dataset
from gap_env.perception.sensors import Crop, LogPolar
from gap_reasoners.network import Inputs
from gap_reasoners.presets import PRESETS
from gap_reasoners.training.augmentation import Augmentation

SIDE = 21
SQUARE, POLAR = Crop(SIDE), LogPolar(SIDE)


def augmented(glimpses, sensor=SQUARE, seed=0, done=1.0, where=(1.0, 0.0), **settings):
    group = {"distinct": glimpses, "where": torch.tensor([[where]])}
    before = glimpses.clone()
    changed = Augmentation(**settings)(Inputs([group], {}, {}), sensor, np.random.default_rng(seed), done)
    assert torch.equal(group["distinct"], before)  # a batch is kept, and used again
    return changed.groups[0]["distinct"], changed.groups[0]["where"][0, 0]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("sensor", [SQUARE, POLAR])
def test_a_neighbour_in_the_glimpse_turns_as_its_location_does(sensor, seed):
    glimpse = torch.zeros(1, 1, SIDE, SIDE)
    glimpse[0, 0, 4, 15] = 1
    angles = torch.arange(SIDE) * 2 * torch.pi / SIDE
    if sensor is POLAR:
        places = torch.stack([angles.cos(), angles.sin()], -1)[:, None].expand(-1, SIDE, -1)
    else:
        places = torch.stack(torch.meshgrid(*[torch.linspace(-1, 1, SIDE)] * 2, indexing="xy"), -1)
    turned, where = augmented(
        glimpse, sensor, seed, where=places[4, 15].tolist(), turned=1, with_locations=True
    )
    seen = (turned[0, 0, ..., None] * places).sum((0, 1)) / turned.sum()
    assert not torch.equal(turned, glimpse)
    torch.testing.assert_close(seen, where, atol=0.03, rtol=0)


@pytest.mark.parametrize(
    ("sensor", "settings"),
    [(SQUARE, {"turned": 1}), (SQUARE, {"bend": 2}), (SQUARE, {"tint": 0.3}), (POLAR, {"blind_spot": True})],
)
def test_equal_glimpses_change_and_stay_equal(sensor, settings):
    glimpses = torch.rand(1, 6, SIDE, SIDE).repeat(2, 1, 1, 1)
    changed, where = augmented(glimpses, sensor, **settings)
    assert not torch.allclose(changed, glimpses) and where.tolist() == [1, 0]
    torch.testing.assert_close(changed[0], changed[1])


@pytest.mark.parametrize("settings", [{"shift": 0.25}, {"shade": 0.4}])
def test_changes_that_tell_equal_glimpses_apart_wait_for_the_second_quarter(settings):
    glimpses = torch.rand(1, 3, SIDE, SIDE).repeat(2, 1, 1, 1)
    assert torch.equal(augmented(glimpses, done=0.2, **settings)[0], glimpses)
    assert not torch.allclose(*augmented(glimpses, done=0.5, **settings)[0])


def test_a_tint_leaves_grey_grey():
    changed, _ = augmented(torch.rand(2, 1, SIDE, SIDE).repeat(1, 3, 1, 1), tint=0.3)
    torch.testing.assert_close(changed[:, 0], changed[:, 2])


def test_a_dataset_that_the_paper_lacks_is_not_augmented():
    assert PRESETS["abstractor"](load_dataset("GAP-CVR-v0"), None).schedule.augmentation is None


def test_the_small_abstractor_learns_same_and_different(tmp_path):
    flags = {"task": 1, "model": "abstractor", "steps": 120, "val_size": 200}
    assert gap_reasoners.train("GAP-SVRT-v0", out=tmp_path, **flags).metrics["val_accuracy"] > 0.85


def test_shuffled_glimpses_keep_their_locations_and_their_panel():
    row = torch.arange(20).view(2, 10)
    group = {"distinct": torch.rand(20, 1, SIDE, SIDE), "row": row, "where": row[..., None], "mask": row < 17}
    (changed,) = Augmentation(shuffled=True)(
        Inputs([group], {}, {}), POLAR, np.random.default_rng(0), 0
    ).groups
    assert not torch.equal(changed["row"], row) and torch.equal(changed["row"].sort().values, row)
    assert torch.equal(changed["where"][..., 0], changed["row"])
    assert torch.equal(changed["mask"], changed["row"] < 17)

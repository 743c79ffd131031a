"""Bongard-HOI: its splits, the quirks of its release, and its errors."""

import json
import shutil

import gymnasium as gym
import numpy as np
import pytest

import hoi_sample
from gap_env import InputError, Role
from gap_env.datasets import find_source, load_dataset
from gap_env.datasets.images import read_image, write_image
from pictures import noise

ENV = "GAP-BongardHOI-v0"
SPLIT = "test_unseen_obj_seen_act"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return hoi_sample.write(tmp_path_factory.mktemp("hoi"))


def load(data, split=SPLIT, **arguments):
    return load_dataset(ENV, split=split, data=data, **arguments)


def annotate(root, problems, split=SPLIT):
    (root / f"bongard_hoi_{split}.json").write_text(json.dumps(problems))


def uniform(path, box):
    return [[{"im_path": path, "crop_bbox": box}] * 7] * 2 + ["ride++horse"]


def shades(root, split):
    """One problem whose photos are plain: the positives 100 to 106, and the negatives 0 to 6."""
    sides = [[], []]
    for side, first in zip(sides, (100, 0), strict=True):
        for shade in range(first, first + 7):
            write_image(root / f"hake/images/hcvrd/{shade}.png", np.full((1, 9, 9), shade, np.uint8))
            side.append({"im_path": f"hcvrd/{shade}.png", "crop_bbox": [0, 0, 9, 9]})
    annotate(root, [[*sides, 17, "ride++horse"]], split)


def shown(dataset):
    problems = map(dataset.problem, (0, 1))
    return {each.label: [int(panel[0, 0, 0]) for panel in each.panels] for each in problems}


def contents(dataset):
    problems = map(dataset.problem, range(dataset.size))
    return sorted((each.label, [panel.tobytes() for panel in each.panels]) for each in problems)


def test_the_last_photo_of_each_side_is_a_query(tmp_path):
    shades(tmp_path, SPLIT)
    dataset, examples = load(tmp_path), [*range(100, 106), *range(6)]
    assert shown(dataset) == {0: [*examples, 6], 1: [*examples, 106]}
    assert list(dataset.problem(0).roles) == [Role.EXAMPLE] * 6 + [Role.COUNTEREXAMPLE] * 6 + [Role.CANDIDATE]
    assert dataset.listings[0].concept == "ride++horse"


def test_training_shuffles_within_each_side(tmp_path):
    shades(tmp_path, "train")
    orders = [shown(load(tmp_path, "train", data_seed=seed)) for seed in range(6)]
    for order in orders:
        assert sorted(order[1][:6] + order[1][12:]) == list(range(100, 107))
        assert sorted(order[0][6:]) == list(range(7))
    assert len({order[1][12] for order in orders}) > 1


def test_the_place_of_a_query_does_not_tell_its_label(release):
    dataset = load(release, "test")
    labels = np.array([dataset.problem(index).label for index in range(dataset.size)]).reshape(-1, 2)
    assert (labels.sum(1) == 1).all()
    assert 0.2 < labels[:, 0].mean() < 0.8


@pytest.mark.parametrize("part", ["val", "test"])
def test_a_mix_takes_equally_from_four_files(release, tmp_path, part):
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    folder, names = tmp_path / "bongard_hoi_release", [s for s in hoi_sample.SPLITS if s.startswith(part)]
    annotate(folder, json.loads((folder / f"bongard_hoi_{names[1]}.json").read_text())[:3], names[1])
    assert [listing.split for listing in load(tmp_path, part).listings] == names * 3
    assert [load(tmp_path, split).size for split in (*names, "all")] == [16, 6, 16, 16, 134]


@pytest.mark.parametrize(
    ("listed", "stored", "box", "rows", "columns"),
    [
        ("./hcvrd/a.png", "hcvrd/a.png", [3, 5, 20, 30], (5, 30), (3, 20)),
        ("hcvrd/a.png", "hcvrd/a.png", [-2, 5, 90, 30], (5, 30), (0, 60)),
        ("./openimages/images/a.png", "openimages/images/a.png", [3, 6, 21, 30], (9, 40), (4, 33)),
        ("./pic/image/val/a.png", "pic/image/train/a.png", [0, 0, 9, 9], (0, 9), (0, 9)),
        ("./pic/image/train/a.png", "pic/image/val/a.png", [0, 0, 9, 9], (0, 9), (0, 9)),
    ],
)
def test_crops(tmp_path, listed, stored, box, rows, columns):
    photo = noise(3, 40, 60)
    write_image(tmp_path / "hake/images" / stored, photo)
    annotate(tmp_path, [uniform(listed, box)])
    np.testing.assert_array_equal(
        load(tmp_path).problem(0).panels[0], photo[:, slice(*rows), slice(*columns)]
    )


def test_large_crops_are_shrunk_in_proportion(tmp_path):
    write_image(tmp_path / "hake/images/hcvrd/a.png", np.zeros((1, 300, 600), np.uint8))
    annotate(tmp_path, [uniform("hcvrd/a.png", [0, 0, 600, 300])])
    assert load(tmp_path).problem(0).panels[0].shape == (3, 128, 256)


def test_a_truncated_jpeg_is_read_as_far_as_it_goes(release, tmp_path):
    whole, cut = min(release.glob("hake/images/hcvrd/*.jpg")), tmp_path / "hake/images/hcvrd/a.jpg"
    cut.parent.mkdir(parents=True)
    cut.write_bytes(whole.read_bytes()[:-100])
    annotate(tmp_path, [uniform("hcvrd/a.jpg", [0, 0, 80, 30])])
    np.testing.assert_array_equal(load(tmp_path).problem(0).panels[0], read_image(whole)[:, :30, :80])


def test_the_layout_of_the_official_code(release, tmp_path):
    shutil.copytree(release / "bongard_hoi_release", tmp_path / "cache")
    shutil.copytree(release / "hake", tmp_path / "assets/data/hake")
    assert (
        contents(load(tmp_path)) == contents(load(release)) == contents(load(release / "bongard_hoi_release"))
    )


def test_an_export_reads_back(release, tmp_path):
    dataset = load(release, "test", size=8)
    find_source(ENV).export(dataset, "test", tmp_path)
    assert contents(load(tmp_path, "test")) == contents(dataset)
    with pytest.raises(InputError, match="exists already"):
        find_source(ENV).export(dataset, "test", tmp_path)


def test_an_episode_ends_with_the_label(release):
    env = gym.make(ENV, data=release, reasoner=None, glimpses=1)
    env.reset(seed=0)
    steps = [env.step(env.action_space.sample()) for _ in range(13)]
    assert ["label" in step[4] for step in steps] == [False] * 12 + [True]


@pytest.mark.parametrize(
    ("problems", "message"),
    [
        ({}, "no list of problems"),
        ([uniform("hcvrd/a.png", [0, 0, 9])], "problem 0 is not 7 positives"),
        ([uniform("hcvrd/a.png", [0, 0, 9, 9])[:2]], "problem 0 is not 7 positives"),
        ([uniform("hcvrd/a.png", [20, 0, 30, 9])], r"shows nothing of .*a\.png, which is 9×9"),
        ([uniform("hcvrd/b.png", [0, 0, 9, 9])], r"Cannot read .*b\.png"),
        ([uniform("vcoco/a.png", [0, 0, 9, 9])], "no Bongard-HOI photos.*vcoco"),
    ],
)
def test_bad_files_are_named(tmp_path, problems, message):
    write_image(tmp_path / "hake/images/hcvrd/a.png", noise(3, 9, 9))
    annotate(tmp_path, problems)
    with pytest.raises(InputError, match=message):
        load(tmp_path).problem(0)


def test_missing_data_is_explained(tmp_path):
    with pytest.raises(InputError, match=r"zenodo\.org/record/7079175"):
        load(None)
    with pytest.raises(InputError, match="no Bongard-HOI annotations"):
        load(tmp_path)
    shades(tmp_path, SPLIT)
    with pytest.raises(InputError, match=f"needs bongard_hoi_test_seen_obj_seen_act.*from: {SPLIT}, all"):
        load(tmp_path, "test")
    with pytest.raises(InputError, match="has 2 queries, not 3"):
        load(tmp_path, size=3)

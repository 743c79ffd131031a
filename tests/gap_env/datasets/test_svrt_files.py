import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from fakes import SVRT
from gap_env import InputError
from gap_env.datasets import find_source, load_dataset
from gap_env.datasets.flips import Flips

COUNT = 40
SPLITS = ["train", "train", "val", "test"]
SOURCE = load_dataset(SVRT, 5, size=COUNT)
LAYOUTS = {
    "pysvrt": lambda i, label: f"problem_05/class_{label}/img_{i:07}.png",
    "flat": lambda i, label: f"results_problem_5/sample_{label}_{i // 2:04}.png",
    "split": lambda i, label: (
        f"results_problem_5/{SPLITS[i // 10]}/cat_{label}/sample_{label}_{i // 2:04}.png"
    ),
}


def write(root, layout):
    for index in range(COUNT):
        problem = SOURCE.problem(index)
        path = root / LAYOUTS[layout](index, problem.label)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(255 - problem.panels[0][0]).convert("RGB").save(path)
    return root


def contents(dataset):
    return [(p.label, p.panels[0].tobytes()) for p in map(dataset.problem, range(dataset.size))]


def read(root, split="all", **arguments):
    return contents(load_dataset(SVRT, 5, split, root, **arguments))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_splits_are_balanced_disjoint_and_complete(layout, tmp_path):
    root = write(tmp_path / "données", layout)
    splits = [read(root, split) for split in ("train", "val", "test")]
    assert (
        sorted(item for split in splits for item in split) == sorted(read(root)) == sorted(contents(SOURCE))
    )
    assert all(
        2 * sum(label for label, _ in split) == len(split) for split in [*splits, read(root, "train", size=6)]
    )
    assert read(root, "train") == splits[0] != read(root, "train", data_seed=1)
    assert sorted(read(root, "train", data_seed=1)) == sorted(splits[0])


def test_data_may_be_the_tasks_folder_or_lie_above_it(tmp_path):
    write(tmp_path / "svrt_dataset_full", "flat")
    assert read(tmp_path) == read(tmp_path / "svrt_dataset_full" / "results_problem_5")
    assert [task.name for task in load_dataset(SVRT, "all", "all", tmp_path).tasks] == ["5"]


def test_subset_folders_are_splits_and_count_once(tmp_path):
    folder = write(tmp_path, "split") / "results_problem_5"
    shutil.copytree(folder / "val", folder / "val-10")
    assert read(tmp_path, "val-10") == read(tmp_path, "val")
    assert len(read(tmp_path)) == COUNT


def test_without_a_val_folder_it_comes_out_of_train(tmp_path):
    shutil.rmtree(write(tmp_path, "split") / "results_problem_5" / "val")
    train, val = set(read(tmp_path, "train")), set(read(tmp_path, "val"))
    assert val and not train & val and len(train | val) == 20


@pytest.mark.parametrize("form", ["L", "1", "P", "RGBA", "transparent", "16-bit"])
def test_images_as_people_save_them(form, tmp_path):
    expected = read(write(tmp_path, "flat"))
    for path in list(tmp_path.rglob("*.png")):
        grey = np.array(Image.open(path).convert("L"))
        path.unlink()
        special = {
            "transparent": np.dstack([0 * grey] * 3 + [255 - grey]),
            "16-bit": grey.astype(np.uint16) * 257,
        }
        picture = Image.fromarray(special[form]) if form in special else Image.fromarray(grey).convert(form)
        picture.save(path.with_suffix(".PNG"))
        path.with_name(f"._{path.name}").write_bytes(b"resource fork")
    (path.parent / "Thumbs.db").touch()
    assert read(tmp_path) == expected


def test_export_reads_back(tmp_path):
    find_source(SVRT).export(SOURCE, "test", tmp_path)
    assert sorted(read(tmp_path, "test")) == sorted(contents(SOURCE))


def test_bad_folders_name_their_cause(tmp_path):
    def refused(cause, task=5, root=tmp_path, **arguments):
        with pytest.raises(InputError, match=cause):
            contents(load_dataset(SVRT, task, "all", root, **arguments))

    refused("does not exist", root=tmp_path / "missing")
    refused("holds no SVRT images")
    (tmp_path / "results_problem_5").mkdir()
    refused("holds no images")
    path = write(tmp_path, "flat") / "results_problem_5" / "sample_0_0003.png"
    refused("no images of task 1. It has task 5", task=1)
    refused("has 40 images, not 41", size=41)
    for damage in (b"", path.read_bytes()[:60], b"text"):
        path.write_bytes(damage)
        refused("sample_0_0003.png: it is damaged")
    cv2.imwrite(str(path), np.zeros((64, 32), np.uint8))
    refused("sample_0_0003.png is 32×64")
    path.rename(path.with_name("copy.png"))
    refused("Cannot tell the label of .*copy.png")
    write(tmp_path, "pysvrt")
    refused("Both .* hold task 5")


def test_a_task_is_the_same_alone_and_in_a_mix():
    mix = load_dataset(SVRT, "1,05", size=2 * COUNT)
    assert contents(mix)[1::2] == contents(SOURCE)
    assert len(load_dataset(SVRT, "sd").tasks) + len(load_dataset(SVRT, "SR").tasks) == 23


def test_flips_give_four_views_with_one_label():
    views = contents(Flips(SOURCE))[4:8]
    assert len(set(views)) == 4
    assert {label for label, _ in views} == {SOURCE.problem(1).label}

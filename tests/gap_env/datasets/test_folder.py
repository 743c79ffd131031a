import shutil
from collections import Counter
from pathlib import Path

import gymnasium as gym
import numpy as np
import PIL.Image
import pytest

import folder_sample
from fakes import episode
from folder_sample import drawing
from gap_agents import GridAgent
from gap_env import InputError
from gap_env.datasets import load_dataset
from gap_env.datasets.export import export_classes
from gap_env.datasets.folder import Examples, files
from gap_env.datasets.images import write_drawing, write_image

ENV, SPLITS = "GAP-Folder-v0", ("train", "val", "test")


def load(data=None, split="all", **arguments):
    return load_dataset(ENV, split=split, data=data, **arguments)


def tree(root, *names):
    for number, name in enumerate(names):
        write_drawing(root / name, drawing(0, number))
    return root


def labels(data):
    answers = data.tasks[0].answers
    return {Path(data.origin(i)).name: answers[data.problem(i).label] for i in range(data.size)}


def contents(data):
    return sorted((each.label, each.panels[0].tobytes()) for each in map(data.problem, range(data.size)))


def homes(**arguments):
    parts = {split: load(split=split, **arguments) for split in SPLITS}
    return {part.origin(i): split for split, part in parts.items() for i in range(part.size)}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return folder_sample.write(tmp_path_factory.mktemp("sample"))


def test_the_default_environment_has_no_reasoner_and_no_reward(sample):
    env = gym.make(ENV, data=sample)
    *_, (_, reward, _, _, info) = episode(env, GridAgent(), seed=0)
    assert (reward, set(info)) == (0, {"index", "label"})
    data = env.unwrapped.setting.dataset
    looks = {"colour": False, "ground": "light", "level": 0, "side": 48, "sides": [48, 48]}
    assert data.settled == {"classes": ("disc", "ring"), "objects": False, **looks}
    assert (data.flippable, load(sample, mirror=True).flippable) == (False, True)


def test_made_splits_are_stratified_and_disjoint(sample):
    found = homes(data=sample)
    assert len(found) == sum(load(sample, split).size for split in SPLITS) == 72
    counts = Counter((Path(file).parent.name, split) for file, split in found.items() if split != "train")
    assert len(counts) == 4 and set(counts.values()) <= {4, 5, 6}
    assert homes(data=sample) == found != homes(data=sample, data_seed=1)
    assert sorted(labels(load(sample, "train", size=4)).values()) == ["disc", "disc", "ring", "ring"]


def test_more_images_move_no_others():
    images = np.random.default_rng(0).integers(256, size=(3_000, 5, 5), dtype=np.uint8)
    few, more = (homes(examples=Examples(images[:n], np.arange(n) % 2)) for n in (2_000, 3_000))
    assert few.items() <= more.items()


def test_identical_files_share_a_split(sample, tmp_path):
    root = shutil.copytree(sample, tmp_path / "data")
    for file in list(root.glob("*/*.png")):
        shutil.copy(file, file.with_name(f"{file.stem} copy.png"))
    found = homes(data=root)
    assert all(split == found[file.replace(" copy", "")] for file, split in found.items())


def test_images_as_people_save_them_give_the_same_splits(sample, tmp_path):
    for number, file in enumerate(sorted(sample.glob("*/*.png"))):
        folder = tmp_path / "données" / "archive" / file.parent.name.upper()
        folder.mkdir(parents=True, exist_ok=True)
        picture = PIL.Image.open(file)
        picture = picture.point(lambda value: 255 - value) if number == 5 else picture
        suffix, mode = [("PNG", "LA"), ("bmp", "RGB"), ("Tif", "RGBA"), ("webp", "RGB")][number % 4]
        picture.convert(mode).save(folder / f"{file.stem}.{suffix}", lossless=True)
    for litter in ("._0.png", ".DS_Store", "Thumbs.db", "../notes.txt", "../../__MACOSX/a/0.png"):
        (folder / litter).parent.mkdir(parents=True, exist_ok=True)
        (folder / litter).write_text("litter")
    (folder / "loop").symlink_to(folder)
    for split in SPLITS:
        assert contents(load(tmp_path / "données", split)) == contents(load(sample, split))


def test_given_splits_are_kept_and_classes_match_by_name(tmp_path):
    names = [f"Train/{name}/{name}{k}.png" for name in ("cat", "Dog", "élan") for k in range(3)]
    root = tree(tmp_path, *names, "testing/DOG/x.png", "testing/e\u0301lan/deep/y.png")
    assert labels(load(root, "test")) == {"x.png": "Dog", "y.png": "élan"}
    assert [load(root, split).size for split in SPLITS] == [6, 3, 2]
    known = load(root / "testing", classes=["élan", "cat", "dog"])
    assert labels(known) == {"x.png": "dog", "y.png": "élan"}
    with pytest.raises(InputError, match=r"x\.png is of the class 'DOG'\. The known classes are: cat, élan"):
        load(root / "testing", classes=["cat", "élan"])


def test_a_class_may_be_called_train(tmp_path):
    assert load(tree(tmp_path, "bus/a.png", "train/b.png")).tasks[0].answers == ("bus", "train")


@pytest.mark.parametrize(
    "text",
    [
        "file,label\nimages/a.png,cat\nimages/b.png,dog\nimages/c.png,cat\n",
        "\ufeffFile Name;CLASS;note\r\n\r\nA.PNG ; cat;x\r\n;;\r\nimages\\b.png;dog;\r\nc.png;CAT \r\n",
        "My labels\n\nlabel\tid\ncat\ta\ndog\tb\ncat\tc\ncat\tc\n",
        "a.png,cat\n./images/b.png,dog\nC:\\me\\images\\c.png,cat",
        ",Bild,Tier\n0,a.png,cat\n1,b.png,dog\n2,c.png,cat\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_tables_as_people_save_them(tmp_path, text, encoding):
    root = tree(tmp_path, "images/a.png", "images/b.png", "images/c.png", "images/unlisted.png")
    (root / "Mine.CSV").write_bytes((text if encoding == "utf-8" else text.lstrip("\ufeff")).encode(encoding))
    assert (
        labels(load(root))
        == labels(load(root / "Mine.CSV"))
        == {"a.png": "cat", "b.png": "dog", "c.png": "cat"}
    )


def test_tables_give_splits_by_column_name_or_folder(tmp_path):
    for number, tables in enumerate(
        [
            {"labels.csv": "file,label,split\na,2,train\nb,10.0,Train\nc,2,test"},
            {"train.csv": "file,label\na,2\nb,10", "test.csv": "file,label\nc,2"},
            {"x.csv": "file,label\na,2\nb,10\nc,2"},
            {"train/labels.csv": "file,label\na,2\nb,10", "test/labels.csv": "file,label\nc,2"},
        ]
    ):
        root = tree(tmp_path / str(number), "train/a.png", "train/b.png", "test/c.png")
        for name, text in tables.items():
            (root / name).write_text(text)
        assert labels(load(root, "test")) == {"c.png": "2"}
        assert load(root).tasks[0].answers == ("2", "10")


@pytest.mark.parametrize(
    ("names", "table", "cause"),
    [
        ([], None, "holds no images"),
        (["cat/a.png"], None, "only the class 'cat'"),
        (["cat/a.png", "dog/b.png", "c.png"], None, r"c\.png has no label"),
        (["big cat/a.png", "Big  Cat/b.png"], None, "would be one class"),
        (["cat/a.png", "dog/b.HEIC"], None, r"b\.HEIC\. Save it as PNG"),
        (["train/cat/a.png", "more/cat/b.png"], None, "more/cat lies beside train"),
        (["train/a/a.png", "train/b/b.png", "test/c/c.png"], None, r"c\.png .* no training image"),
        (["a.png"], "file,label\nb.png,x\na.png,y", r"Line 2 of .*labels\.csv names 'b\.png', which is no"),
        (["a.png"], "b.png,x\na.png,y", r"Line 1 .* names 'b\.png'"),
        (["x/a.png", "y/a.png"], "file,label\na.png,x", r"could be x/a\.png or y/a\.png"),
        (["a.png"], "file,label\na.png,x\na.png,y", "Line 3 .* contradicts line 2"),
        (["a.png"], "file,label\na.png,", "Line 2 .* has no label"),
        (["a.png"], "file,label\na.png,x,y", "more than 2 cells"),
        (["a.png"], "file,size,colour\na.png,x,y", "which column"),
        (["a.png"], "file,label,split\na.png,x,later", "the split 'later'"),
        (["a.png"], "file,label\na.png,é", "Save it as CSV in UTF-8"),
    ],
)
def test_what_is_ambiguous_is_refused_by_name(tmp_path, names, table, cause):
    if table:
        (tmp_path / "labels.csv").write_bytes(table.encode("cp1252"))
    with pytest.raises(InputError, match=cause):
        load(tree(tmp_path, *names))


def test_a_ground_that_tells_classes_apart_is_kept(tmp_path):
    write_image(tmp_path / "day/a.png", np.full((3, 20, 30), 250, np.uint8))
    write_image(tmp_path / "night/b.png", np.full((3, 40, 10), [[[0]], [[0]], [[60]]], np.uint8))
    data = load(tmp_path)
    assert (data.settled["ground"], data.shape, data.ragged) == ("any", (1, 3, 40, 30), True)
    assert data.problem(0).panels[0].min() == 250


def test_kept_headers_follow_a_changed_file(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MANY", 1)
    monkeypatch.setenv("GAP_ENV_CACHE", str(tmp_path / "cache"))
    root = tree(tmp_path / "data", "a/0.png", "b/0.png")
    assert load(root).shape == load(root).shape == (1, 1, 48, 48)
    PIL.Image.new("L", (70, 50), 255).save(root / "a/0.png")
    assert load(root).shape == (1, 1, 50, 70)


def test_arrays_and_indexable_datasets_match_files_and_are_not_copied(sample):
    names = np.repeat(folder_sample.CLASSES, 36)
    grey = np.array([~drawing(label, number)[0] for label in range(2) for number in range(36)])
    for examples in (
        Examples(grey, names),
        Examples(grey[:, None] / 255, list(names)),
        Examples(grey[..., None].repeat(3, 3) * np.uint16(257), names),
        Examples([(PIL.Image.fromarray(image), name) for image, name in zip(grey, names, strict=True)]),
    ):
        assert contents(load(examples=examples)) == contents(load(sample))
        assert gym.make(ENV, examples=examples).spec.kwargs["examples"] is examples
    for arguments, cause in (
        ((grey * 1.0, names), "Example 0 has values from 0 to 255"),
        ((grey, names[1:]), "one length"),
        ((grey,), "not a pair"),
        ((grey.reshape(72, -1), names), "An image is numbers"),
        ((grey, np.eye(72)), "one name or number"),
    ):
        with pytest.raises(InputError, match=cause):
            load(examples=Examples(*arguments))


def test_export_reads_back_and_stays_in_its_folder(sample, tmp_path):
    export_classes(data := load(sample, "test"), "test", tmp_path / "a")
    assert contents(load(tmp_path / "a", "test")) == contents(data)
    export_classes(
        load(examples=Examples([np.zeros((9, 9)), np.eye(9)], ["../../x", "y"])), "test", tmp_path / "b"
    )
    assert sorted(path.name for path in (tmp_path / "b/test").iterdir()) == ["%2E.%2F..%2Fx", "y"]

import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from scipy.stats import ks_2samp
from tensorboard.summary.writer.record_writer import RecordWriter

from gap_env.datasets import svrt
from gap_env.datasets.base import Request
from gap_env.datasets.images import decode, read_image, write_drawing, write_image
from gap_env.datasets.svrt_ood import SOURCE
from gap_env.datasets.svrt_ood.catalogue import SETS
from gap_env.datasets.svrt_ood.generator import draw
from gap_env.errors import InputError
from pictures import ink_statistics


def load(split, data=None, size=None, seed=0, task=None):
    return SOURCE.load(Request(task, split, data, size, seed))


def contents(dataset):
    return [(p.label, p.panels[0].tobytes()) for p in map(dataset.problem, range(dataset.size))]


def png(problem):
    return cv2.imencode(".png", ~problem.panels[0][::-1].transpose(1, 2, 0))[1].tobytes()


def field(number, payload):
    length, head = len(payload), [number << 3 | 2]
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes([*head, length]) + payload


def example(label, image, packed=True):
    integers = field(1, bytes([label])) if packed else bytes([8, label])
    features = {b"image_raw": field(1, field(1, image)), b"label": field(3, integers)}
    return field(1, b"".join(field(1, field(1, name) + field(2, value)) for name, value in features.items()))


def write_records(path, records):
    with path.open("wb") as file:
        for record in records:
            RecordWriter(file).write(record)


def write_annotated(folder, name, split, dataset, encoding="utf-8"):
    (folder / split).mkdir(parents=True)
    lines = ["ID,sd_label"]
    for i in range(dataset.size):
        (folder / split / f"{i}.png").write_bytes(png(dataset.problem(i)))
        lines.append(f"{i}.png,{1 - dataset.problem(i).label}")
    (folder / name).write_text("\r\n".join(lines), encoding)


@pytest.mark.parametrize("name", SETS)
def test_only_same_pairs_are_identical(name):
    dataset = load(name, size=60)
    problems = [dataset.problem(i) for i in range(60)]
    assert sum(problem.label for problem in problems) == 30
    for problem in problems:
        (image,) = problem.panels
        assert (image.shape, image.dtype, image.flags.c_contiguous) == ((3, 128, 128), np.uint8, True)
        count, parts = cv2.connectedComponents(image.max(axis=0))
        pixels = [np.argwhere(parts == k) for k in range(1, count)]
        forms = {(each - each[0]).tobytes() for each in pixels}
        assert (len(forms) == 1) == problem.label
        assert count == 3 or (name, problem.label) == ("scrambled", 0)


@pytest.mark.parametrize("name", SETS)
def test_ink_and_spread_match_the_originals(name, originals):
    path = originals / "svrt-ood" / f"{name}.npz"
    with np.load(path) as packed:
        images, labels = ~packed["images"][:400], packed["labels"][:400]
    for label in (0, 1):
        ours = (draw(name, label, seed).max(axis=0) for seed in range(200))
        theirs = (np.maximum.reduce(cv2.split(image)) for image in images[labels == label])
        assert ks_2samp(ink_statistics(ours), ink_statistics(theirs)).pvalue.min() > 1e-5


def test_the_test_split_interleaves_the_sets():
    mixed = contents(load("test", size=52))
    for turn, name in enumerate(SETS):
        assert mixed[turn::13] == contents(load(name, size=4))
    assert not set(mixed) & set(contents(load("test", size=52, seed=1)))


def test_default_sizes():
    assert [load(split).size for split in ("train", "val", "open", "test")] == [None, 5_600, 11_200, 145_600]


@pytest.mark.parametrize("split", ["train", "val"])
def test_familiar_splits_are_svrt_task_1(split, tmp_path):
    grey, colour = svrt.SOURCE.load(Request(1, split, None, 4, 0)), load(split, size=4)
    assert contents(colour) == [(label, pixels * 3) for label, pixels in contents(grey)]
    assert not colour.flippable
    assert colour.tasks == load("test").tasks
    svrt.SOURCE.export(grey, split, tmp_path)
    svrt.SOURCE.export(grey, "val" if split == "train" else "train", tmp_path)
    assert sorted(contents(load(split, tmp_path))) == sorted(contents(colour))


@pytest.mark.parametrize("split", ["train", "val", "test", "random_color"])
def test_exports_read_back(split, tmp_path):
    dataset = load(split, size=26)
    SOURCE.export(dataset, split, tmp_path / "data" / "svrt" / "ood")
    for folder in tmp_path.glob("data/svrt/ood/*"):
        (folder / "._sample_0_0.png").write_bytes(b"hidden")
    assert sorted(contents(load(split, tmp_path))) == sorted(contents(dataset))


def test_unequal_sets(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    for name in SETS:
        SOURCE.export(load(name, size=6 if name == "open" else 2), name, first)
    assert (load("test", first).size, load("all", first).size, load("all", first / "open_test").size) == (
        26,
        30,
        6,
    )
    SOURCE.export(load("all", first), "all", second)
    assert sorted(contents(load("open", second))) == sorted(contents(load("open", first)))
    assert sum(label for label, _ in contents(load("open", first, size=4))) == 2


@pytest.mark.parametrize(("split", "stem"), [("random_color", "random_color_test"), ("val", "original_val")])
def test_tfrecords(split, stem, tmp_path):
    dataset = load(split, size=6)
    problems = enumerate(map(dataset.problem, range(6)))
    write_records(tmp_path / f"{stem}.tfrecords", [example(p.label, png(p), i < 4) for i, p in problems])
    assert sorted(contents(load(split, tmp_path))) == sorted(contents(dataset))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_annotations_reverse_the_label(encoding, tmp_path):
    colour, train = load("random_color", size=4), load("train", size=4)
    write_annotated(tmp_path / "random_sd", "random_sd_test_annotations.csv", "test", colour, encoding)
    write_annotated(tmp_path / "svrt1_sd", "train_annotations.csv", "train", train, encoding)
    assert sorted(contents(load("random_color", tmp_path))) == sorted(contents(colour))
    assert sorted(contents(load("train", tmp_path))) == sorted(contents(train))
    with pytest.raises(InputError, match="no SVRT task 1 images for the val split"):
        load("val", tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("open_test/sample_0_9.png", b"", "damaged"),
        ("open_test/sample_2_9.png", b"", "Cannot tell the label"),
        ("open_test/sample_0_9.png", cv2.imencode(".png", np.zeros((4, 5), np.uint8))[1].tobytes(), "5×4"),
        ("open_test.tfrecords", b"", "holds no images"),
        ("open_test.tfrecords", b"version https://git-lfs", "not a TFRecord"),
        ("open_test.tfrecords", [b"\xff\xff"], "Record 0"),
        ("open_test.tfrecords", [example(2, b"")], "label of 0 or 1"),
        ("open_test.tfrecords", [example(1, b"text")], "record 0: it is damaged"),
        ("open_sd/open_sd_test_annotations.csv", b"ID,label\n", "columns ID and sd_label"),
        ("open_sd/open_sd_test_annotations.csv", b"ID,sd_label\n0.png\n", "Line 2 .* label ''"),
        ("open_sd/open_sd_test_annotations.csv", b"ID,sd_label\n7.png,1\n", "names '7.png'"),
        ("open_sd/open_sd_test_annotations.csv", b"ID,sd_label\n\xe9.png,1", "UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named(name, content, cause, tmp_path):
    path = tmp_path / name
    (path.parent / "test").mkdir(parents=True)
    if isinstance(content, list):
        write_records(path, content)
    else:
        path.write_bytes(content)
    with pytest.raises(InputError, match=cause) as raised:
        contents(load("open", tmp_path))
    assert str(path) in str(raised.value)


def test_bad_requests(tmp_path):
    one = tmp_path / "one"
    SOURCE.export(load("open", size=2), "open", one)
    shutil.copytree(one, tmp_path / "two")
    (one / "empty").mkdir()
    for arguments, cause in [
        (("opne",), "Unknown split"),
        (("all",), "Pass data"),
        (("test", None, None, 0, 2), "no task '2'"),
        (("test", tmp_path / "absent"), "does not exist"),
        (("test", one / "empty"), "holds no SVRT-OOD test set"),
        (("test", one), "no test set regular, .* from: open, all"),
        (("train", one), "no SVRT task 1 images"),
        (("open", one, 3), "has 2 images, not 3"),
        (("open", tmp_path), "Both"),
    ]:
        with pytest.raises(InputError, match=cause):
            load(*arguments)


def test_colour_images(tmp_path):
    image = draw("random_color", 1, 0)
    write_image(tmp_path / "plain.png", image)
    write_drawing(tmp_path / "inverted.png", image)
    assert np.array_equal(read_image(tmp_path / "plain.png"), image)
    assert np.array_equal(read_image(tmp_path / "inverted.png"), ~image)
    red_and_clear = cv2.imencode(".png", np.array([[[0, 0, 65535, 65535], [0, 0, 0, 0]]], np.uint16))[1]
    assert decode(red_and_clear.tobytes(), "test")[:, 0].T.tolist() == [[255, 0, 0], [255, 255, 255]]


def test_importing_is_light():
    code = (
        "import sys, gap_env.datasets.svrt_ood; sys.exit(bool({'torch', 'tensorboard'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "text", ["id;SD_Label\r\n0.png;1\r\n;\r\n", "ID, sd_label\n \n0.png, 1.0\n", "ID\tsd_label\n0.png\t1"]
)
def test_annotations_as_a_spreadsheet_saves_them(text, tmp_path):
    (tmp_path / "open_sd" / "test").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "open_sd" / "test" / "0.png"), np.zeros((128, 128), np.uint8))
    (tmp_path / "open_sd" / "open_sd_test_annotations.csv").write_bytes(text.encode())
    dataset = SOURCE.load(Request(None, "open", tmp_path, None, 0))
    assert (dataset.size, dataset.problem(0).label) == (1, 0)
